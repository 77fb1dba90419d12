// The example page. It expects the demo's export in upscale2x/, beside it.
import { Session, convertToImageData } from './texelrt.js';

const [status, comparison] = ['status', 'comparison'].map((id) => document.getElementById(id));
const [before, after] = ['before', 'after'].map((id) => /** @type {HTMLCanvasElement} */ (document.getElementById(id)));
const [fileInput, slider] = ['file', 'slider'].map((id) => /** @type {HTMLInputElement} */ (document.getElementById(id)));

/** @param {string} text @param {string} [className] */
function showStatus(text, className = '') {
  Object.assign(status, { textContent: text, className });
}

/** @param {File} file */
async function upscaleImage(file) {
  showStatus(`Upscaling ${file.name}…`);
  const session = await loadingSession;
  const image = await createImageBitmap(file);
  const start = performance.now();
  const result = convertToImageData(session.run({ picture: { image } }).upscaled);
  const milliseconds = performance.now() - start;
  for (const canvas of [before, after]) Object.assign(canvas, { width: result.width, height: result.height });
  after.getContext('2d').putImageData(result, 0, 0);
  Object.assign(before.getContext('2d'), { imageSmoothingQuality: 'high' }).drawImage(image, 0, 0, result.width, result.height);
  comparison.hidden = false;
  showStatus(`${image.width}×${image.height} to ${result.width}×${result.height} in ${milliseconds.toFixed(0)} ms.`);
}

const loadingSession = Session.load('upscale2x');
loadingSession.then(
  () => fileInput.files.length > 0 || showStatus('Choose an image.'),
  (error) => showStatus(`${error.message}\nThis page needs: texelrt export demo/upscale2x.onnx --like generic -o web/upscale2x`, 'error'),
);
fileInput.addEventListener('change', () => {
  if (fileInput.files.length > 0) upscaleImage(fileInput.files[0]).catch((error) => showStatus(error.message, 'error'));
});
slider.addEventListener('input', () => comparison.style.setProperty('--split', `${slider.value}%`));
