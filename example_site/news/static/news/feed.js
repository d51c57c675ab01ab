// Fills "Your feed" from the REST API, one page at a time, and reports what was seen and clicked.

const TIMEOUT_MS = 15000;
// The next page is fetched when the foot of the list comes this close to the screen.
const LOOK_AHEAD = "0px 0px 600px 0px";

const { feedUrl, viewsUrl, csrfToken, owner } = document.querySelector("#feed").dataset;
const list = document.querySelector("#feed-pages");
const foot = document.querySelector("#feed-foot");
const status = document.querySelector("#feed-status");
const button = document.querySelector("#feed-more");
const entryTemplate = document.querySelector("#feed-entry").content.firstElementChild;
const dateFormat = new Intl.DateTimeFormat(document.documentElement.lang, { dateStyle: "medium" });

// The API's answers so far. The last one has the cursor for the next.
const pages = [];
const shownArticles = new Set();
let isLoading = false;

const footWatcher = new IntersectionObserver(
  (entries) => entries.at(-1).isIntersecting && loadNextPage(),
  { rootMargin: LOOK_AHEAD },
);

// Fetches and shows the next page. A call while one is on its way does nothing.
async function loadNextPage() {
  if (isLoading || hasEnded()) return;
  isLoading = true;
  footWatcher.disconnect();
  status.textContent = "Loading stories…";
  try {
    addPage(await fetchPage(pages.at(-1)?.next_cursor));
    remember();
    awaitReader();
  } catch (error) {
    // The foot is no longer watched, so a server in trouble is asked again only by the button.
    const isBusy = [429, 503].includes(error.cause?.status);
    setFoot(isBusy ? "The site is busy just now." : "The stories could not be loaded.", "Try again");
  } finally {
    isLoading = false;
  }
}

async function fetchPage(cursor) {
  const url = new URL(feedUrl, location.href);
  if (cursor) url.searchParams.set("cursor", cursor);
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  // A cursor works for one reader only, and a sign-in in another tab makes a new one.
  // Then the feed starts again, and `addPage` passes over what is already on the screen.
  if (response.status === 400 && cursor) return fetchPage(null);
  if (!response.ok) throw new Error("The API refused.", { cause: response });
  return response.json();
}

function hasEnded() {
  return pages.at(-1)?.next_cursor === null;
}

// Shows the end of the feed, or waits until the reader comes near the foot of the list.
function awaitReader() {
  if (hasEnded()) {
    setFoot(shownArticles.size ? "You have reached the end." : "There is nothing new for you.");
  } else {
    setFoot("", "More stories");
    footWatcher.observe(foot); // It calls back at once if the foot is still near.
  }
}

function setFoot(message, action = "") {
  status.textContent = message;
  button.textContent = action;
  button.hidden = !action;
}

function addPage(page) {
  const element = document.createElement("div");
  for (const item of page.items.filter((each) => !shownArticles.has(each.article))) {
    shownArticles.add(item.article);
    element.append(makeEntry(item, page.token));
  }
  pages.push(page);
  if (!element.hasChildNodes()) return;
  list.append(element);
  const watcher = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    watcher.disconnect();
    report({ token: page.token });
  });
  watcher.observe(element);
}

function makeEntry(item, token) {
  const entry = entryTemplate.cloneNode(true);
  const link = entry.querySelector("a");
  link.href = item.url;
  link.textContent = item.title;
  entry.querySelector(".summary").textContent = item.summary;
  entry.querySelector(".reason").textContent = item.reason;
  const date = item.updated ?? item.date;
  entry.querySelector("time").dateTime = date;
  entry.querySelector("time").textContent = dateFormat.format(new Date(date));
  if (!item.attributes.includes("premium:true")) entry.querySelector(".premium").remove();
  // The middle button opens a new tab, and sends "auxclick". So does the right one.
  for (const type of ["click", "auxclick"]) {
    link.addEventListener(type, (event) => {
      if (event.button <= 1) report({ token, clicked: item.article });
    });
  }
  return entry;
}

// Reports a view or a click. The server counts a repeated report once.
function report(body) {
  fetch(viewsUrl, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-CSRFToken": csrfToken },
    body: JSON.stringify(body),
    keepalive: true, // A click's report has to outlive the page.
  }).catch(() => {}); // A lost report is no concern of the reader's.
}

// Keeps the list with this entry of the tab's history, so that Back finds the same stories.
function remember({ isResuming = false } = {}) {
  try {
    history.replaceState({ owner, pages, isResuming }, "");
  } catch {
    // Browsers limit the state's size, and how often it changes. Back then finds a shorter list.
  }
}

// Puts the list back after Back or Forward, unless it was someone else's. A reload starts afresh.
function restore() {
  const saved = history.state;
  const [navigation] = performance.getEntriesByType("navigation");
  const hasReturned = navigation?.type === "back_forward" || saved?.isResuming;
  if (hasReturned && saved?.owner === owner) saved.pages.forEach(addPage);
  remember();
}

// A browser may keep the whole page for Back. Only the server knows who is reading by then.
addEventListener("pagehide", () => list.classList.add("concealed"));
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  remember({ isResuming: true });
  location.reload();
});
button.addEventListener("click", loadNextPage);

restore();
awaitReader();
