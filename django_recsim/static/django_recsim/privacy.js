// Brings the privacy control up to date on a page that is the same for everyone, and sends its
// choices without leaving the page. The control works without it.
for (const control of document.querySelectorAll(".recsim-privacy")) {
  // A property, since Turbo and htmx would copy an attribute into the page that they restore.
  if (control.recsimStarted) continue;
  control.recsimStarted = true;
  const status = control.querySelector("[role=status]");
  const form = () => control.querySelector("form");
  let queue = Promise.resolve();

  // Each call says whom the form was made for. The server refuses if that is no longer the reader.
  const send = async (act) => {
    const fields = new URLSearchParams(new FormData(form()));
    // Unlike `fetch`, this parses the answer, which a site that requires Trusted Types allows.
    const request = new XMLHttpRequest();
    request.open(act ? "POST" : "GET", `${form().action}?part&${act ? "" : fields}`);
    request.responseType = "document";
    await new Promise((resolve) => {
      request.onloadend = resolve;
      request.send(act ? new URLSearchParams([...fields, ["act", act]]) : null);
    });
    const fresh = request.response?.querySelector("form[data-recsim-message]");
    if (!fresh) {
      if (act) status.textContent = control.dataset.recsimFailed;
      return;
    }
    const focused = document.activeElement;
    const wasInForm = form().contains(focused);
    form().replaceWith(fresh);
    status.textContent = fresh.dataset.recsimMessage;
    if (act) {
      // Focus goes to the result, where a second key press does nothing. A reader who has moved on
      // keeps their place. In Safari, a button that is clicked does not take the focus.
      if (wasInForm || focused === document.body) status.focus();
    } else if (wasInForm) {
      const twin = [...fresh.querySelectorAll("a, button")].find((each) => each.textContent === focused.textContent);
      (twin ?? status).focus();
    }
    if (act && request.status === 200) control.dispatchEvent(new Event("recsim:privacy", { bubbles: true }));
  };
  const ask = (act) => (queue = queue.then(() => send(act)));

  // The second click of a double click could land on whichever button has taken the first's place.
  control.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  control.addEventListener("submit", (event) => {
    event.preventDefault();
    ask(event.submitter.value);
  });
  addEventListener("pageshow", (event) => event.persisted && control.isConnected && ask());
  // The control's own page comes up to date, and with a message that must stay.
  if (!control.closest(".recsim-privacy-page")) ask();
}
