// Keeps the count beside a segment's form up to date.
"use strict";
{
  const PAUSE_MS = 250;
  const form = document.querySelector(".recsim-segment");
  const status = form.querySelector('.recsim-live [role="status"]');
  let timer;
  let isLoading = false;
  let shown = null;

  function criteria() {
    const values = new URLSearchParams(new FormData(form));
    values.delete("name");
    return values;
  }

  async function load(body) {
    const response = await fetch(form.dataset.countUrl, { method: "POST", body, redirect: "error" });
    if (!response.ok) throw new Error(response.statusText);
    return response.text();
  }

  // One request at a time, so that fast typing can't pile them up or show an older answer last.
  async function update() {
    if (isLoading) return;
    isLoading = true;
    try {
      for (let body = criteria(); String(body) !== shown; body = criteria()) {
        status.ariaBusy = "true";
        status.innerHTML = await load(body);
        shown = String(body);
      }
    } catch {
      status.textContent = status.dataset.failure;
      shown = null;
    }
    status.ariaBusy = "false";
    isLoading = false;
  }

  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(update, PAUSE_MS);
  });
  // After Back, the browser fills the form in again just after this event.
  addEventListener("pageshow", () => setTimeout(update));
}
