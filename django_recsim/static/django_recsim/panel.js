// The panel on an article's edit page. It stands outside the editor's form, and only ever reads it.
(() => {
  "use strict";

  const { url, form: formId } = document.currentScript.dataset;
  const form = document.getElementById(formId);
  if (!form) return;

  let panel = null;
  let placement = null;
  let isBusy = false;
  // The stories that were banned here, whose bans stay listed so that they can be lifted.
  const banned = new Set();
  // The number of the latest request for each part. A slower, earlier answer is dropped.
  const latest = {};

  const part = (name) => panel.querySelector(`[data-recsim-part="${name}"]`);
  const editorPath = () => new URL(form.getAttribute("action") ?? "", location.href).pathname;

  /** Return the text of the server's answer, or throw an error with a message for the editor. */
  async function ask(action, body) {
    const query = new URLSearchParams({ action, editor: editorPath() });
    if (placement !== null) query.set("placement", placement);
    if (action === "box") banned.forEach((story) => query.append("banned", story));
    const token = form.querySelector("[name=csrfmiddlewaretoken]")?.value ?? "";
    const response = await fetch(`${url}?${query}`, {
      method: body ? "POST" : "GET",
      body,
      headers: { "X-CSRFToken": token, "X-Requested-With": "XMLHttpRequest" },
      redirect: "error", // A redirect leads to the sign-in page.
    }).catch(() => null);
    if (response?.ok) return response.text();
    const isOurs = response?.headers.get("Content-Type")?.startsWith("text/plain");
    throw new Error(isOurs ? await response.text() : panel?.dataset.failed);
  }

  /** Show a message at the end of `place`, and have screen readers say it. */
  function say(message, place) {
    panel.querySelector("[role=status]").textContent = message;
    panel.querySelector(".recsim-panel-message")?.remove();
    const shown = document.createElement("p");
    Object.assign(shown, { className: "recsim-panel-message", textContent: message });
    shown.ariaHidden = "true";
    place.append(shown);
    shown.scrollIntoView({ block: "nearest" });
  }

  async function load(name, body) {
    const place = part(name);
    if (!place) return;
    const number = (latest[name] = (latest[name] ?? 0) + 1);
    place.setAttribute("aria-busy", "true");
    const answer = await ask(name, body).catch((error) => error);
    if (number !== latest[name]) return;
    place.removeAttribute("aria-busy");
    if (answer instanceof Error) place.textContent = answer.message;
    else place.innerHTML = answer;
    placement = place.querySelector("[data-recsim-placement]")?.dataset.recsimPlacement ?? placement;
    showPinsOfSuggestions();
  }

  function showPinsOfSuggestions() {
    const pins = panel.querySelectorAll("[data-recsim-pinned]");
    const pinned = new Set(Array.from(pins, (item) => item.dataset.recsimStory));
    for (const item of part("links").querySelectorAll("li")) {
      const isPinned = pinned.has(item.dataset.recsimStory);
      item.querySelector("[data-recsim-action=pin]")?.toggleAttribute("hidden", isPinned);
      item.querySelector("[data-recsim-action=unpin]")?.toggleAttribute("hidden", !isPinned);
    }
  }

  /** Return what the form would send now, without its files. */
  function draft() {
    const data = new FormData(form);
    // The Django admin's two-column chooser selects its chosen options only on submit.
    for (const chosen of form.querySelectorAll(".selector-chosen select[name]")) {
      data.delete(chosen.name);
      for (const option of chosen.options) data.append(chosen.name, option.value);
    }
    return new URLSearchParams([...data].filter(([, value]) => typeof value === "string"));
  }

  async function copyLink(button) {
    const item = button.closest("li");
    const link = item.querySelector(".recsim-panel-url");
    try {
      await navigator.clipboard.writeText(link.textContent);
      say(panel.dataset.copied, item);
    } catch {
      // Browsers have no clipboard API on a site without HTTPS.
      getSelection().selectAllChildren(link);
      say(document.execCommand("copy") ? panel.dataset.copied : panel.dataset.notCopied, item);
    }
  }

  /** Focus the first button that matches, unless the editor has gone on to something else. */
  function refocus(place, selector) {
    const active = document.activeElement;
    if (active === document.body || active.hidden) (place.querySelector(selector) ?? place).focus();
  }

  async function change(action, button) {
    const story = button.closest("li").dataset.recsimStory;
    const place = button.closest("[data-recsim-part]");
    if (action === "ban") banned.add(story);
    const body = new URLSearchParams({ story });
    const message = await ask(action, body).catch((error) => error.message);
    await load("box");
    const item = `[data-recsim-story="${CSS.escape(story)}"]`;
    const opposite = action.startsWith("un") ? action.slice(2) : `un${action}`;
    refocus(place, `${item} [data-recsim-action=${opposite}]`);
    say(message, place.querySelector(item) ?? place);
  }

  async function act(action, button) {
    if (action === "links") {
      await load("links", draft());
      if (document.activeElement === button) part("links").focus({ preventScroll: true });
    } else if (action === "placement") {
      placement = button.value;
      await load("box");
      refocus(part("box"), "[aria-pressed=true]");
    } else {
      await change(action, button);
    }
  }

  async function onClick(event) {
    const button = event.target.closest("[data-recsim-action]");
    // By the second half of a double click, another story's button may be under the pointer.
    if (!button || event.detail > 1) return;
    const action = button.dataset.recsimAction;
    if (action === "copy") return copyLink(button);
    if (isBusy) return;
    isBusy = true;
    await act(action, button).finally(() => (isBusy = false));
  }

  /** Add the panel, unless the server has none for this page and this user. */
  async function start() {
    const frame = await ask("frame").catch(() => "");
    if (!frame) return;
    const holder = document.createElement("template");
    holder.innerHTML = frame;
    const former = panel;
    const suggestions = former && part("links").childNodes;
    panel = holder.content.firstElementChild;
    if (former) {
      part("links").append(...suggestions);
      former.replaceWith(panel);
    } else {
      (form.closest("#content-main") ?? form).after(panel);
    }
    panel.addEventListener("click", onClick);
    // A held Enter key would pin and unpin by turns, since the focus moves to the opposite button.
    panel.addEventListener("keydown", (event) => {
      if (event.repeat && event.key === "Enter") event.preventDefault();
    });
    await load("box");
    await load("figures");
  }

  // Wagtail saves a new page by itself, and then posts the form to that page's URL.
  let startedFor = editorPath();
  new MutationObserver(() => {
    if (startedFor === editorPath()) return;
    startedFor = editorPath();
    start();
  }).observe(form, { attributeFilter: ["action"] });
  // After Back, the browser may show the page as it was left.
  addEventListener("pageshow", (event) => event.persisted && panel && load("box"));
  start();
})();
