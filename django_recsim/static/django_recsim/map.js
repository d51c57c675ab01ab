// Draws the editors' map on a canvas. All its wording is in the page, where it is translated.
(() => {
  "use strict";
  // Distinct on both of the admin's backgrounds. The last is for all further sections.
  const COLOURS = [
    "#3d85c6", "#e8890c", "#3aa655", "#d9453d", "#9467d1", "#17b3c1",
    "#d86bb3", "#a3a324", "#a0694b", "#5c6bc0", "#8c8c8c",
  ];
  const MAX_LISTED = 30;
  const REACH = 10;
  const DECIMALS = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  const MARGIN = 20;
  const TYPING_PAUSE_MS = 200;

  const root = document.getElementById("recsim-map");
  const [canvas, tip, search, list, legend] =
    ["canvas", ".recsim-tip", "input", "ol", ".recsim-legend"].map((each) => root.querySelector(each));
  const view = { x: 0.5, y: 0.5, zoom: 1 };
  const hidden = new Set();
  let points = [];
  let byId = new Map();
  let found = null;
  let chosen = null;
  let closest = [];
  let hovered = null;
  let frame = null;
  let typing = null;

  const address = (name, id) => root.dataset[name].replace(/\/0\/(?!.*\/0\/)/, `/${id}/`);
  const scale = () => (Math.min(canvas.clientWidth, canvas.clientHeight) - 2 * MARGIN) * view.zoom;
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  function show(state) {
    root.querySelectorAll("[data-when]").forEach((each) => (each.hidden = each.dataset.when !== state));
  }

  async function load(url) {
    try {
      return await (await fetch(url)).json();
    } catch {
      show("failed");
      return null;
    }
  }

  function redraw() {
    frame ??= requestAnimationFrame(draw);
  }

  function draw() {
    frame = null;
    const [width, height, size] = [canvas.clientWidth, canvas.clientHeight, scale()];
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.strokeStyle = getComputedStyle(root).color;
    for (const point of points) {
      point.left = (point.x - view.x) * size + width / 2;
      point.top = (point.y - view.y) * size + height / 2;
    }
    const radius = Math.min(7, Math.max(1.5, (0.16 * size) / Math.sqrt(points.length)));
    const dots = (some, opacity, extra = 0) => {
      pen.globalAlpha = opacity;
      for (const { left, top, colour } of some) {
        if (hidden.has(colour) || left < -9 || top < -9 || left > width + 9 || top > height + 9) continue;
        pen.fillStyle = colour;
        pen.beginPath();
        pen.arc(left, top, radius + extra, 0, 2 * Math.PI);
        pen.fill();
        if (extra) pen.stroke();
      }
    };
    dots(points, found || chosen ? 0.2 : 0.85);
    if (chosen) {
      pen.globalAlpha = 0.4;
      pen.beginPath();
      for (const other of closest) {
        pen.moveTo(chosen.left, chosen.top);
        pen.lineTo(other.left, other.top);
      }
      pen.stroke();
      dots(closest, 1);
      dots([chosen], 1, 3);
    } else if (found) {
      dots(found, 1);
    }
    if (hovered) dots([hovered], 1, 2);
  }

  function pointAt({ offsetX, offsetY }) {
    let [best, least] = [null, REACH];
    for (const point of points) {
      const distance = Math.hypot(point.left - offsetX, point.top - offsetY);
      if (distance < least && !hidden.has(point.colour)) [best, least] = [point, distance];
    }
    return best;
  }

  function hover(point) {
    hovered = point;
    tip.hidden = !point;
    if (point) {
      tip.textContent = point.title;
      tip.style.left = `${Math.max(0, Math.min(point.left + 10, canvas.clientWidth - 270))}px`;
      tip.style.top = `${Math.min(point.top + 12, canvas.clientHeight - tip.offsetHeight)}px`;
    }
    redraw();
  }

  // An entry that is on the map is chosen there. One that is not opens its page.
  function fillList(entries, notice = "") {
    list.replaceChildren(...entries.map(([id, title, score]) => {
      const link = make("a", { href: address("article", id), textContent: title });
      const point = byId.get(id);
      link.addEventListener("click", (event) => {
        if (!point || event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        if (view.zoom > 1) Object.assign(view, { x: point.x, y: point.y });
        choose(point);
      });
      const item = make("li");
      const figure = score?.toLocaleString(document.documentElement.lang, DECIMALS);
      const remark = [figure, !point && root.dataset.notDrawn].filter(Boolean).join(" · ");
      item.append(link, " ", make("span", { className: "recsim-quiet", textContent: remark }));
      return item;
    }));
    root.querySelector("[data-some-not-drawn]").hidden = entries.every(([id]) => byId.has(id));
    Object.assign(root.querySelector("[data-notice]"), { textContent: notice, hidden: !notice });
  }

  async function choose(point) {
    clearTimeout(typing);
    [chosen, closest] = [point, []];
    redraw();
    if (!point) return find();
    Object.assign(root.querySelector("[data-chosen]"), {
      href: address("article", point.id),
      textContent: point.title,
    });
    show("chosen");
    fillList([]);
    const answer = await load(address("closest", point.id));
    if (!answer || chosen !== point) return;
    closest = answer.closest.map(([id]) => byId.get(id)).filter(Boolean);
    fillList(answer.closest);
    redraw();
  }

  // The server searches, since it also knows the articles that are not drawn.
  async function find() {
    const query = search.value.trim();
    const answer = query ? await load(`${root.dataset.search}?${new URLSearchParams({ q: query })}`) : { found: [] };
    if (!answer || chosen || query !== search.value.trim()) return;
    found = query ? answer.found.map(([id]) => byId.get(id)).filter(Boolean) : null;
    root.querySelector("[data-count]").textContent = answer.found.length.toLocaleString(document.documentElement.lang);
    show(found ? "found" : points.length ? "idle" : "empty");
    fillList(answer.found.slice(0, MAX_LISTED), answer.notice);
    redraw();
  }

  // About a place, given in pixels from the centre.
  function zoom(factor, left = 0, top = 0) {
    const before = scale();
    view.zoom = Math.min(200, Math.max(1, view.zoom * factor));
    view.x += left / before - left / scale();
    view.y += top / before - top / scale();
    if (view.zoom === 1 && factor < 1) view.x = view.y = 0.5;
    hover(null);
  }

  let dragged = null;
  canvas.addEventListener("pointerdown", (event) => {
    dragged = { distance: 0, left: event.clientX, top: event.clientY };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!dragged) return hover(pointAt(event));
    const [right, down] = [event.clientX - dragged.left, event.clientY - dragged.top];
    view.x -= right / scale();
    view.y -= down / scale();
    dragged = { distance: dragged.distance + Math.hypot(right, down), left: event.clientX, top: event.clientY };
    hover(null);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (dragged?.distance < 5) choose(pointAt(event));
    dragged = null;
  });
  canvas.addEventListener("pointercancel", () => (dragged = null));
  canvas.addEventListener("pointerleave", () => hover(null));
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const factor = 2 ** (-event.deltaY / (event.deltaMode ? 10 : 300));
    zoom(factor, event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2);
  });
  for (const button of root.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => zoom(Number(button.dataset.zoom)));
  }
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => choose(null), TYPING_PAUSE_MS);
  });
  new ResizeObserver(redraw).observe(canvas);
  new MutationObserver(redraw).observe(document.documentElement, { attributeFilter: ["data-theme"] });

  load(root.dataset.points).then((rows) => {
    if (!rows) return;
    const sizes = new Map();
    for (const [, , section] of rows) sizes.set(section, (sizes.get(section) ?? 0) + 1);
    const sections = [...sizes.keys()].sort((one, other) => sizes.get(other) - sizes.get(one));
    // Each colour's section, which lasts through redraws. A map that an earlier release drew has none.
    const owners = JSON.parse(root.dataset.colours) ?? sections.slice(0, COLOURS.length - 1);
    const colourOf = (name) => COLOURS.at(owners.indexOf(name));
    points = rows.map(([id, title, section, x, y]) => ({ id, title, x, y, colour: colourOf(section) }));
    byId = new Map(points.map((point) => [point.id, point]));
    legend.append(...COLOURS.flatMap((colour) => {
      const names = sections.filter((name) => colourOf(name) === colour);
      if (!names.length) return [];
      const box = make("input", { type: "checkbox", checked: true });
      box.style.accentColor = colour;
      box.addEventListener("change", () => {
        hidden[box.checked ? "delete" : "add"](colour);
        redraw();
      });
      const label = make("label");
      label.append(box, " ", names.length > 1 ? root.dataset.others : names[0] || root.dataset.noSection);
      return label;
    }));
    choose(null);
  });
})();
