import { execFileSync } from 'node:child_process';

/** Playwright's options for the system's Chromium, with WebGL on the system's EGL driver and no display. */
export const getLaunchOptions = () => ({
  executablePath: execFileSync('which', ['chromium']).toString().trim(),
  args: ['--use-gl=angle', '--use-angle=gl-egl', '--enable-gpu', '--ignore-gpu-blocklist', '--disable-gpu-watchdog',
    '--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'],
  env: { ...process.env, EGL_PLATFORM: 'surfaceless' },
});
