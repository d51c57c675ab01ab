// Reports each page view, swaps in better boxes, and says what was finished, seen and clicked.
// It stores nothing in the browser. Links stay plain, and the boxes work without it.
//
// One window can hold many page views: Turbo and htmx replace the page, infinite scroll appends
// articles, and Back restores old ones. So the script watches the document for our elements, and
// starts a PageView for each new group of them.
(() => {
  "use strict";
  if (window.recsimStarted) return;
  window.recsimStarted = true;

  const OUR_ELEMENTS = "[data-recsim-box], [data-recsim-end]";
  // A snapshot of the page keeps this attribute, which tells a restored page from a new one.
  const STATE = "data-recsim-state";
  const MAX_BOXES = 20;
  // Of the page's own links, the call lists so many, in so many characters.
  const MAX_LINKS = 400;
  const MAX_LINK_CHARACTERS = 24000;
  // Reaching the end sooner than this is scrolling, not reading.
  const MIN_READING_MS = 10000;
  const SWAP_RETRY_MS = 200;
  // Turbo copies the page in a later task than the one that announces it.
  const SNAPSHOT_MS = 50;
  // A mail scanner loads the page and may run its scripts, but it causes none of these.
  const HUMAN_EVENTS = ["pointermove", "pointerdown", "touchstart", "wheel", "keydown"];
  const LINK_TOKEN = /([?&])recsim=[\w-]*(&|$)/;

  const endpoints = document.currentScript.dataset;
  const views = new Set();
  // Names the boxes that were ranked for this very page, so that the server need not check them.
  const [navigation] = performance.getEntriesByType("navigation");
  const timings = (navigation?.type === "navigate" && navigation.serverTiming) || [];
  const fresh = timings.find((timing) => timing.name === "recsim")?.description;

  // For a site that requires Trusted Types. The markup is from its own template.
  let policy;
  function parse(html) {
    policy ??= window.trustedTypes?.createPolicy("recsim", { createHTML: (text) => text });
    const template = document.createElement("template");
    template.innerHTML = policy ? policy.createHTML(html) : html;
    return [...template.content.childNodes];
  }

  const isStylesheet = (node) => node.matches?.("link[rel=stylesheet]");
  const currentUrl = () => location.href.split("#")[0];
  // A library that morphs the page keeps our elements, but takes the attribute off.
  const isInPlace = (element) => element.isConnected && element.hasAttribute(STATE);

  // One box. `original` is what the page came with, which is the same for every reader.
  class Box {
    constructor(element) {
      this.element = element;
      this.original = [...element.childNodes];
      this.reset();
    }

    reset() {
      this.swappedIn = null;
      this.token = this.element.dataset.recsimBox;
      this.seen = false;
      this.clicked = "";
      this.reported = null; // The value of `clicked` in the last report.
    }

    links() {
      return [...this.element.querySelectorAll("a[href]")];
    }

    show(nodes) {
      // Keep a stylesheet that has loaded, or the box would flash unstyled.
      const sheet = [...this.element.children].find(isStylesheet);
      const twin = sheet && nodes.find(isStylesheet);
      for (const node of [...this.element.childNodes]) if (node !== sheet) node.remove();
      this.element.append(...nodes.filter((node) => node !== twin));
      window.htmx?.process(this.element); // Or hx-boost would miss the new links.
    }

    // Takes personal entries off the page, before the browser or a library keeps a copy of it.
    conceal() {
      if (this.swappedIn) this.show(this.original);
    }

    reveal() {
      if (this.swappedIn) this.show(this.swappedIn);
    }
  }

  // One reader's look at one page or appended article.
  class PageView {
    constructor(elements, { isRead, canFinish, isAppended, referrer }) {
      this.elements = elements;
      this.end = elements.find((element) => "recsimEnd" in element.dataset);
      this.boxes = elements
        .filter((element) => "recsimBox" in element.dataset)
        .slice(0, MAX_BOXES)
        .map((element) => new Box(element));
      this.article = articleOf(elements);
      // The page view lasts as long as this element does. Other boxes may come and go.
      this.anchor = this.end ?? elements.find((each) => each.dataset.recsimArticle) ?? elements[0];
      this.isRead = isRead;
      this.isAppended = isAppended;
      this.referrer = referrer;
      this.canFinish = canFinish && (isRead || this.anchor.getAttribute(STATE) !== "finished");
      for (const element of elements) {
        if (!element.hasAttribute(STATE)) element.setAttribute(STATE, "started");
      }
      this.observer = new IntersectionObserver((entries) => this.notice(entries));
    }

    // Without a marker, the first box is taken to follow the text.
    get endOfText() {
      return this.end ?? this.elements[0];
    }

    // Lets go of the boxes that the site has removed or replaced, and stops if the anchor is gone.
    dropRemoved() {
      if (!isInPlace(this.anchor)) return this.stop();
      if (this.elements.every(isInPlace)) return;
      this.report();
      this.elements = this.elements.filter(isInPlace);
      this.boxes = this.boxes.filter((box) => isInPlace(box.element));
    }

    startWhenSeen(elements) {
      this.waiting = new IntersectionObserver((entries) => {
        if (!entries.some((entry) => entry.isIntersecting)) return;
        this.waiting.disconnect();
        this.start();
      });
      elements.forEach((element) => this.waiting.observe(element));
    }

    start() {
      this.page = { url: location.href, appended: this.isAppended };
      // A campaign link's token is its recipient's alone, so keep it out of what they share.
      const query = location.search.replace(LINK_TOKEN, (_, before, after) => after && before);
      this.awaitsPerson = this.isRead && query !== location.search;
      if (query !== location.search) {
        history.replaceState(history.state, "", location.pathname + query + location.hash);
        latestUrl = currentUrl();
      }
      this.open(this.isRead);
    }

    // Back to a page that the browser kept whole. Someone else may be reading it now.
    resume() {
      if (!this.page) return;
      this.boxes.forEach((box) => box.reset());
      this.awaitsPerson = false;
      this.open(false);
    }

    async open(counts) {
      this.receipt = null;
      this.hasPointerMoved = this.sawPerson = this.reachedEnd = false;
      this.shownMs = 0;
      this.shownSince = document.hidden ? null : performance.now();
      this.observer.disconnect();
      this.elements.forEach((element) => this.observer.observe(element));

      const { boxes } = this;
      boxes.forEach((box, number) => (box.number = number)); // The receipt lists them in this order.
      const tokens = { page: this.end?.dataset.recsimEnd, boxes: boxes.map((box) => box.token) };
      const links = linksOutside(boxes);
      // A box that repeats one of the page's stories must be checked again, however new it is.
      const repeats = boxes.some((box) => box.links().some((link) => links.includes(shortUrl(link))));
      const details = { counts, links, fresh: repeats ? "" : fresh, referrer: this.referrer };
      const call = (this.call = fetch(endpoints.view, {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ ...this.page, ...tokens, ...details }),
      }));
      const answer = await call.then((response) => response.json()).catch(() => ({}));
      if (call !== this.call) return;
      this.receipt = answer.receipt ?? null;
      answer.boxes?.forEach((html, i) => this.swap(call, boxes[i], html, answer.tokens[i]));
      // The reader may have been quicker than the server. Such a click counts once it has a receipt.
      if (this.receipt) boxes.forEach((box) => (box.reported = null));
      if (this.sawPerson || this.boxes.some((box) => box.clicked)) this.report();
    }

    swap(call, box, html, token) {
      if (call !== this.call || box.clicked || !isInPlace(box.element)) return;
      // Never change a link under a reader who is about to follow it. Wait until they leave it.
      const isAimedAt = box.element.matches(this.hasPointerMoved ? ":hover, :focus-within" : ":focus-within");
      if (html && isAimedAt) {
        setTimeout(() => this.swap(call, box, html, token), SWAP_RETRY_MS);
        return;
      }
      box.token = token ?? box.token;
      if (html === null) return;
      box.swappedIn = parse(html);
      box.reveal();
      // What was seen for a moment before is not what the reader has had. Look afresh.
      box.seen = false;
      this.observer.unobserve(box.element);
      this.observer.observe(box.element);
    }

    notice(entries) {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        if (target === this.endOfText) this.reachedEnd = true;
        const box = this.boxes.find((box) => box.element === target);
        if (box) box.seen = true;
      }
    }

    noticeInput(event) {
      if (event.type === "pointermove") this.hasPointerMoved = true;
      if (!this.awaitsPerson || this.sawPerson) return;
      this.sawPerson = true;
      this.report();
    }

    noticeClick(link) {
      const box = this.boxes.find((box) => box.element.contains(link));
      if (!box) return;
      box.seen = true;
      box.clicked = link.href;
      // At once, even if the link opens in a new tab: its read must not count as found unaided.
      this.report();
    }

    // Sends what the server has not been told yet. Only a click is worth sending with no receipt.
    report() {
      if (!this.page) return;
      if (this.shownSince !== null) this.shownMs += performance.now() - this.shownSince;
      this.shownSince = document.hidden ? null : performance.now();
      // A jump to the foot of the page passes the marker without ever showing it.
      this.reachedEnd ||= this.endOfText.getBoundingClientRect().top < 0;

      const { receipt } = this;
      const present = Boolean(receipt) && this.awaitsPerson && this.sawPerson;
      const finished =
        Boolean(receipt) && this.canFinish && this.reachedEnd && this.shownMs >= MIN_READING_MS;
      const seen = [];
      for (const box of this.boxes) {
        if (!box.seen || !(receipt || box.clicked) || box.reported === box.clicked) continue;
        seen.push({ number: box.number, box: box.token, clicked: box.clicked });
        box.reported = box.clicked;
      }
      if (present) this.awaitsPerson = false;
      if (finished) {
        this.canFinish = false;
        this.anchor.setAttribute(STATE, "finished");
      }
      if (present || finished || seen.length) {
        const body = { ...this.page, receipt, present, finished, seen };
        navigator.sendBeacon(endpoints.beacon, JSON.stringify(body));
      }
    }

    leave() {
      this.report();
      this.call = this.receipt = null;
      for (const box of this.boxes) if (box.element.hasAttribute(STATE)) box.conceal();
    }

    stop() {
      this.leave();
      this.observer.disconnect();
      this.waiting?.disconnect();
      views.delete(this);
    }
  }

  const shortUrl = (link) => (link.origin === location.origin ? link.pathname + link.search : link.href);

  // Returns the links that may be stories on the page: those outside `boxes` and running text.
  function linksOutside(boxes) {
    const inBoxes = new Set(boxes.flatMap((box) => box.links()));
    const origins = new Set([location.origin, ...[...inBoxes].map((link) => link.origin)]);
    const found = new Set();
    let characters = 0;
    for (const link of boxes.length ? document.querySelectorAll("a[href]") : []) {
      if (inBoxes.has(link) || !origins.has(link.origin)) continue;
      const paragraph = link.parentElement.matches("p") ? link.parentElement : link;
      if (2 * link.textContent.trim().length < paragraph.textContent.trim().length) continue;
      const url = shortUrl(link);
      if (!found.has(url)) characters += url.length;
      if (found.size === MAX_LINKS || characters > MAX_LINK_CHARACTERS) break;
      found.add(url);
    }
    return [...found];
  }

  function articleOf(elements) {
    const ends = elements.filter((element) => "recsimEnd" in element.dataset);
    return [...ends, ...elements].map((element) => element.dataset.recsimArticle).find(Boolean);
  }

  // Elements that arrive together are one page view, but for each further article with a marker.
  function groupsOf(elements) {
    const marked = elements.filter((element) => "recsimEnd" in element.dataset);
    const articles = [...new Set(marked.map((element) => element.dataset.recsimArticle))];
    const groups = articles.length ? articles.map(() => []) : [[]];
    for (const element of elements) {
      groups[Math.max(0, articles.indexOf(element.dataset.recsimArticle))].push(element);
    }
    return groups;
  }

  function isErrorPage() {
    const entries = latestUrl
      ? performance.getEntriesByName(currentUrl())
      : performance.getEntriesByType("navigation");
    return entries.at(-1)?.responseStatus >= 400;
  }

  // The URL of the latest page view, and the articles that have been shown under it.
  let latestUrl = null;
  const articlesAtUrl = new Set();
  let referrer = document.referrer.startsWith(`${location.origin}/`) ? document.referrer : "";

  // Stops the page views that are gone, and starts those that are new. `added` are the new nodes.
  function scan(added) {
    // Until a Turbo visit ends, the page may be an old copy, and the URL the one before a redirect.
    if (window.Turbo && document.documentElement.hasAttribute("aria-busy")) return;
    views.forEach((view) => view.dropRemoved());
    const taken = new Set([...views].flatMap((view) => view.elements));
    const arrived = [...document.querySelectorAll(OUR_ELEMENTS)].filter((each) => !taken.has(each));
    if (!arrived.length) return;

    const isError = isErrorPage();
    let hasNavigated = currentUrl() !== latestUrl;
    if (hasNavigated) {
      referrer = latestUrl ?? referrer;
      latestUrl = currentUrl();
      articlesAtUrl.clear();
    }
    groupsOf(arrived).forEach((elements, index) => {
      const article = articleOf(elements);
      const others = [...views].map((view) => view.article).filter(Boolean);
      const isNewArticle = Boolean(article) && ![...articlesAtUrl, ...others].includes(article);
      const isRestored = elements.every((element) => element.hasAttribute(STATE));
      const isBelowAnother = isNewArticle && others.length > 0;
      // False for late boxes, which join an article that is already being read.
      const isPage = article ? !others.includes(article) : hasNavigated && !others.length;
      // An article that is rendered again, as after a sign-in, counts as a reload does.
      const isOpened = !isRestored && (hasNavigated || isNewArticle || !document.hidden);
      const view = new PageView(elements, {
        isRead: !isError && isPage && isOpened,
        canFinish: !isError && isPage,
        isAppended: isBelowAnother || (isNewArticle && !hasNavigated),
        referrer: hasNavigated ? referrer : latestUrl,
      });
      views.add(view);
      articlesAtUrl.add(article);
      hasNavigated = false;
      // Infinite scroll fetches the next article early, and the reader may never get to it.
      if (isBelowAnother) view.startWhenSeen([...elements, ...(index ? [] : textOf(elements, added))]);
      else view.start();
    });
  }

  // Returns the new nodes that came along with `elements`: the appended article's own markup.
  function textOf(elements, added) {
    const parent = added.find((node) => node.contains(elements[0]))?.parentNode;
    return added.filter((node) => node instanceof Element && parent && node.parentNode === parent);
  }

  function watch() {
    let added = null;
    // A library changes the page and the URL in several steps, so let it finish.
    function scanSoon() {
      if (added) return;
      added = [];
      setTimeout(() => {
        const nodes = added;
        added = null;
        scan(nodes);
      });
    }
    new MutationObserver((changes) => {
      scanSoon();
      for (const change of changes) change.addedNodes.forEach((node) => added.push(node));
    }).observe(document.documentElement, {
      childList: true,
      subtree: true,
      attributeFilter: [STATE, "aria-busy"],
    });

    const listen = (type, listener) => addEventListener(type, listener, { capture: true, passive: true });
    for (const type of HUMAN_EVENTS) {
      listen(type, (event) => event.isTrusted && views.forEach((view) => view.noticeInput(event)));
    }
    for (const type of ["click", "auxclick"]) {
      listen(type, (event) => {
        const link = event.target.closest?.("a[href]");
        if (link && event.button <= 1) views.forEach((view) => view.noticeClick(link));
      });
    }
    for (const type of ["turbo:before-cache", "htmx:beforeHistorySave"]) {
      listen(type, () => {
        views.forEach((view) => view.report());
        const boxes = () => [...views].flatMap((view) => view.boxes);
        boxes().forEach((box) => box.conceal());
        setTimeout(() => boxes().forEach((box) => box.reveal()), SNAPSHOT_MS);
      });
    }
    // Turbo carries a permanent box over to the next page, even if the reader has just signed out.
    listen("turbo:render", () => {
      for (const view of views) if (view.anchor.closest("[data-turbo-permanent]")) view.stop();
      scanSoon();
    });
    listen("visibilitychange", () => views.forEach((view) => view.report()));
    listen("pagehide", () => views.forEach((view) => view.leave()));
    listen("pageshow", (event) => event.persisted && views.forEach((view) => view.resume()));
    scan([]);
  }

  if (document.prerendering) document.addEventListener("prerenderingchange", watch, { once: true });
  else watch();
})();
