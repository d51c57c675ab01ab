// Some browsers keep a page for Back although it says "no-store". Someone else may be there by
// then, so the history is taken off the page as it is left. The page works without this script.
addEventListener("pagehide", () => document.querySelector(".recsim-history")?.replaceChildren());
addEventListener("pageshow", (event) => {
  if (event.persisted && document.querySelector(".recsim-history")) location.reload();
});
