// node test.mjs CHROMIUM ADDRESS FOLDER [NAME…]: opens each page in headless Chromium, and saves pictures in FOLDER.

import { chromium } from "playwright-core";
import { PNG } from "pngjs";

/**
 * @typedef {object} Test
 * @property {string} name
 * @property {string} page
 * @property {RegExp} end The line of the console with which it has passed.
 * @property {RegExp} [errors] The errors that it is meant to log.
 * @property {boolean} [lacksWebGpu]
 * @property {boolean} [draws]
 */

/** What an example logs after its last frame, if its kernels ran on the renderer's own device. */
const DRAWN = /route=direct host_bytes=0/;
const PATIENCE_MS = 15 * 60_000;
/** An empty canvas has one colour. */
const LEAST_COLORS = 500;
/** WebGPU in software, with a canvas that a screenshot can see. */
const FLAGS = [
  "--enable-unsafe-webgpu",
  "--use-webgpu-adapter=swiftshader",
  "--enable-features=Vulkan",
  "--use-vulkan=swiftshader",
  "--use-angle=swiftshader",
  "--disable-gpu-watchdog",
  // The page then learns the adapter's name, by which the algorithms choose forms that SwiftShader can compile.
  "--enable-webgpu-developer-features",
];

/** @type {Test[]} */
const TESTS = [
  { name: "selftest", page: "checks.html?selftest", end: /passed/ },
  { name: "simulation", page: "checks.html?simulation", end: /passed/ },
  { name: "exact", page: "checks.html?exact", end: /passed/ },
  { name: "own_ticks", page: "checks.html?own_ticks", end: /passed.*cannot wait/, errors: /schedule\/failure\.rs/ },
  { name: "frames", page: "checks.html?frames", end: /passed/ },
  { name: "failures", page: "checks.html?failures", end: /passed/, errors: /schedule\/failure\.rs/ },
  { name: "no_renderer", page: "checks.html?no_renderer", end: /passed.*need Bevy's renderer/ },
  { name: "no_webgpu", page: "checks.html?no_renderer", end: /passed.*has no WebGPU/, lacksWebGpu: true },
  { name: "particles", page: "?--frames=20&--count=20000#particles", end: DRAWN, draws: true },
  { name: "effects", page: "?--frames=4&--size=480#effects", end: DRAWN, draws: true },
  { name: "survivors", page: "?--frames=2&--count=200#survivors", end: DRAWN, draws: true },
];

const [executablePath, address, folder, ...names] = process.argv.slice(2);

/**
 * Settles at the test's last line, or at the first error.
 * @param {import("playwright-core").Page} page
 * @param {Test} test
 * @param {string[]} errors Gets every error, also those after the last line.
 * @returns {Promise<void>}
 */
function watch(page, test, errors) {
  return new Promise((resolve) => {
    /** @param {string} error */
    const fail = (error) => {
      errors.push(error);
      resolve();
    };
    page.on("console", (message) => {
      // Bevy's log colours its lines with styles, which are the arguments after the first.
      const line = message.text().replaceAll("%c", "").replace(/ color: \w+;.*$/s, "");
      console.log(`  ${line}`);
      // Chromium gives WebGPU's errors as warnings of its own.
      const isError = ["error", "warning"].includes(message.type()) || line.startsWith("ERROR");
      if (isError && !test.errors?.test(line)) {
        fail(line);
      } else if (test.end.test(line)) {
        resolve();
      }
    });
    page.on("pageerror", (error) => fail(error.message));
    page.on("crash", () => fail("the page crashed"));
    setTimeout(() => fail("it did not end"), PATIENCE_MS).unref();
  });
}

/**
 * @param {Buffer} picture A PNG.
 * @returns {number}
 */
function countColors(picture) {
  const { data } = PNG.sync.read(picture);
  return new Set(new Uint32Array(Uint8Array.from(data).buffer)).size;
}

/**
 * @param {Test} test
 * @returns {Promise<string[]>} What went wrong.
 */
async function run(test) {
  const browser = await chromium.launch({ executablePath, args: FLAGS });
  const page = await browser.newPage({ viewport: { width: 1300, height: 860 } });
  if (test.lacksWebGpu) {
    await page.addInitScript("delete Navigator.prototype.gpu");
  }
  /** @type {string[]} */
  const errors = [];
  const ended = watch(page, test, errors);
  await page.goto(`${address}/${test.page}`, { waitUntil: "commit" });
  await ended;
  if (test.draws && errors.length === 0) {
    const clip = (await page.locator("canvas").boundingBox({ timeout: PATIENCE_MS })) ?? undefined;
    const colors = countColors(await page.screenshot({ path: `${folder}/${test.name}.png`, clip, timeout: PATIENCE_MS }));
    if (colors < LEAST_COLORS) {
      errors.push(`its picture has only ${colors} colours`);
    }
  }
  const found = [...errors];
  await browser.close();
  return found;
}

const tests = TESTS.filter((test) => names.length === 0 || names.includes(test.name));
let passed = 0;
for (const test of tests) {
  console.log(test.name);
  const errors = await run(test);
  console.log(errors.length === 0 ? "  ok" : `  FAILED: ${errors[0]}`);
  passed += Number(errors.length === 0);
}
console.log(`${passed} of ${tests.length} passed. The pictures are in ${folder}.`);
process.exitCode = passed > 0 && passed === tests.length ? 0 : 1;
