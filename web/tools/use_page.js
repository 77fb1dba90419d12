// For drive_browser.js: upscales an image on the example page, and again from a texture of a renderer's context.

/** Runs in the page. */
async function upscaleTexture() {
  /** @type {typeof import('../texelrt.js')} */
  const { Session, convertToImageData } = await import(`${location.origin}/texelrt.js`);
  const image = await createImageBitmap(document.querySelector('input').files[0], { imageOrientation: 'flipY' });
  const gl = document.createElement('canvas').getContext('webgl2');
  const texture = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA8, gl.RGBA, gl.UNSIGNED_BYTE, image);
  const session = await Session.load('upscale2x', { gl });
  // A renderer's state must not affect the run.
  for (const feature of [gl.BLEND, gl.SCISSOR_TEST]) gl.enable(feature);
  gl.scissor(0, 0, 1, 1);
  gl.pixelStorei(gl.UNPACK_FLIP_Y_WEBGL, true);
  const { upscaled } = session.run({ picture: { texture, width: image.width, height: image.height, flipY: true } });
  return Array.from(convertToImageData(upscaled).data);
}

/** @param {import('playwright-core').Page} page @param {string} imagePath @param {string} screenshotPath */
export default async function usePage(page, imagePath, screenshotPath) {
  await page.goto(new URL('index.html', page.url()).href);
  await page.setInputFiles('#file', imagePath);
  await page.waitForSelector('#comparison:not([hidden])', { timeout: 120_000 });
  await page.fill('#slider', '35');
  await page.screenshot({ path: screenshotPath });
  return {
    split: await page.$eval('#comparison', (figure) => figure.style.getPropertyValue('--split')),
    pagePixels: await page.$eval('#after', (/** @type {HTMLCanvasElement} */ canvas) =>
      Array.from(canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data)),
    texturePixels: await page.evaluate(upscaleTexture),
  };
}
