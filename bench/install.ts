// Installs the last commit outside the checkout, from a tarball and from a git URL, and runs the demo in a browser.
// It uses the Node.js and npm that are first on the path, and needs chromium.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';
import { BENCH, emptyHome } from './harness.ts';

const CHECKOUT = fileURLToPath(new URL('..', import.meta.url));
const env = { ...process.env, ONNXRUNTIME_NODE_INSTALL: 'skip' };
const npm = (cwd: string, ...args: string[]) =>
  String(execFileSync('npm', args, { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] })).trim();

const tarball = npm(CHECKOUT, 'pack', '--silent', '--pack-destination', BENCH).split('\n').at(-1)!;
for (const source of [join(BENCH, tarball), `git+file://${CHECKOUT}`]) {
  const cwd = emptyHome(`install-${process.pid}`);
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'package.json'), '{}');
  npm(cwd, 'install', source);
  const demo = spawn('node_modules/.bin/anamnesis', ['demo', '--port', '0', '--json'], {
    cwd,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const { url } = JSON.parse(String(await once(createInterface(demo.stdout), 'line')));
  const browser = await chromium.launch({
    executablePath: String(execFileSync('which', ['chromium'])).trim(),
    args: ['--disable-background-networking'],
  });
  try {
    const page = await browser.newPage();
    await page.goto(url);
    await page.getByText('This patient is SIMULATED').first().waitFor();
    console.log(
      `${source.startsWith('git') ? 'git URL' : 'tarball'}: the console shows "${await page.title()}" with the demo's patient`,
    );
  } finally {
    await browser.close();
    demo.kill();
    await once(demo, 'close');
    emptyHome(`install-${process.pid}`);
  }
}
