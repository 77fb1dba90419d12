import js from '@eslint/js';

export default [
  js.configs.recommended,
  // tsc reports undefined names, and unlike ESLint it sees what the page's other scripts define.
  { rules: { 'no-undef': 'off' } },
  { files: ['*.js'], languageOptions: { sourceType: 'script' } },
];
