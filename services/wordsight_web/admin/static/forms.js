// Small comforts for forms. Every form also works without them.

const each = (selector, action) => document.querySelectorAll(selector).forEach(action);

// The server gives and takes times in UTC. People pick them by their own clock.
each("[type=datetime-local]", (input) => {
  if (input.defaultValue) {
    const given = new Date(`${input.defaultValue}Z`);
    input.value = new Date(given - 60_000 * given.getTimezoneOffset()).toISOString().slice(0, -1);
  }
  input.nextElementSibling.textContent = `${Intl.DateTimeFormat().resolvedOptions().timeZone} time`;
  input.form.addEventListener("formdata", ({ formData }) => input.value && formData.set(input.name, new Date(input.value).toISOString()));
});

each("[data-submit]", (input) => input.addEventListener("change", () => input.files.length && input.form.requestSubmit()));

each("[data-as-in-search]", (input) =>
  input.form.addEventListener("submit", () => (input.value = document.querySelector("[role=search]").elements[input.name].value)),
);

each(".drop", (zone) => {
  for (const name of ["dragenter", "dragleave", "drop"]) {
    zone.addEventListener(name, () => zone.classList.toggle("over", name === "dragenter"));
  }
});

each("[data-back]", (button) => {
  button.hidden = history.length < 2;
  button.addEventListener("click", () => history.back());
});

each("[data-copy]", (button) => {
  // A reload must show the list, not make a second key.
  history.replaceState(null, "", location.href);
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
  });
});

// A field with two pickers, one for files and one for a folder, takes the later choice.
each(".entry [type=file]", (input) =>
  input.addEventListener("change", () => each(`[type=file][name="${input.name}"]`, (other) => other === input || (other.value = ""))),
);
