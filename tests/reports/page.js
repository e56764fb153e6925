// What a reader does with the page.
const all = (selector) => [...document.querySelectorAll(selector)];
const names = () => all("#functions td button").map((button) => button.textContent);
const sortBy = (title) => all("#functions th button").find((button) => button.textContent === title).click();

function enter(id, value) {
  const control = Object.assign(document.getElementById(id), { value });
  ["input", "change"].forEach((type) => control.dispatchEvent(new Event(type)));
}
