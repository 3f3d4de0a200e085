// Starts the program that the address names after its `#`. Bevy adds the canvas.

/** @type {string} */
const program = location.hash.slice(1) || "particles";
const status = /** @type {HTMLElement} */ (document.getElementById("status"));

// A page can run only one of them, and flags are for one too.
addEventListener("hashchange", () => {
  history.replaceState(null, "", location.pathname + location.hash);
  location.reload();
});

// Bevy's renderer panics where there is no adapter.
if (await navigator.gpu?.requestAdapter()) {
  const { default: start } = await import(`./${encodeURIComponent(program)}.js`);
  await start();
  status.remove();
} else {
  status.textContent = "This browser has no WebGPU, which these examples draw and compute with.";
}
