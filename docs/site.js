// A picture links to its own file, so that a narrow screen can open it larger.
addEventListener("DOMContentLoaded", () => {
  for (const picture of document.querySelectorAll("article img:not(a img)")) {
    const link = Object.assign(document.createElement("a"), { href: picture.src });
    picture.replaceWith(link);
    link.append(picture);
  }
});
