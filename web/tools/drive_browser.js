#!/usr/bin/env node
// Runs a script in headless Chromium, for tests and benchmarks, and prints its result as JSON.
//
//   node drive_browser.js DIRECTORY SCRIPT.js [ARGUMENT...]
//
// A local server has the files of DIRECTORY, and then those of web/. SCRIPT's default export receives Playwright's
// page, which shows an empty document of that server, and the arguments.
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { extname, join, normalize } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { getLaunchOptions } from './chromium_options.js';

const [directory, script, ...scriptArguments] = process.argv.slice(2);
/** @type {Record<string, string>} */
const CONTENT_TYPES = { '': 'text/html', '.html': 'text/html', '.js': 'text/javascript' };

const server = createServer(async (request, reply) => {
  const path = normalize(decodeURIComponent(new URL(request.url, 'http://127.0.0.1').pathname));
  const contents = path === '/' ? '<link rel="icon" href="data:,">'
    : await readFile(join(directory, path)).catch(() => readFile(join(import.meta.dirname, '..', path))).catch(() => /** @type {null} */ (null));
  reply.writeHead(contents === null ? 404 : 200, { 'content-type': CONTENT_TYPES[extname(path)] ?? 'application/octet-stream' });
  reply.end(contents);
});
await new Promise((resolve) => server.listen(0, '127.0.0.1').once('listening', resolve));
const browser = await chromium.launch(getLaunchOptions());
try {
  const page = await browser.newPage({ viewport: { width: 900, height: 760 } });
  page.on('console', (message) => console.error(message.text()));
  await page.goto(`http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}/`);
  const { default: runScript } = await import(pathToFileURL(script).href);
  console.log(JSON.stringify(await runScript(page, ...scriptArguments)));
} finally {
  await browser.close();
  server.close();
}
