// The browser's half of the widgets: it shows Python's pictures and reports what the user does.

const PATIENCE_MS = 2000;
const BUSY = "The kernel is busy or away, so nothing was played. If it was restarted, run the cell again.";
const GONE = "The kernel has stopped or restarted. Run the cell again.";
const KEYS = /^(.|Arrow\w+|Home|End|Escape|F2)$/;
const REPLACE_KEY = "F2";
const SUPPRESS = "data-lm-suppress-shortcuts"; // Without it, JupyterLab takes keys as shortcuts.

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// One request is under way at a time: {view, events}. Python answers {view}, and before slow work
// {view, wait}. A busy kernel would keep a request and play it later, unseen. So an empty request
// goes first, and events follow only a prompt answer. While a notice shows, the pointer is
// ignored. Keys wait for work that Python is doing for us, but are dropped if the kernel is away.
function connect(model, showNotice, onIdle) {
  const view = Math.random();
  let queue = [];
  let timer = null;
  let notice = "";
  const isKept = (event) => !notice || (![BUSY, GONE].includes(notice) && ["key", "click", "answer", "replace"].includes(event.kind));
  const say = (text) => {
    notice = text;
    queue = queue.filter(isKept);
    showNotice(text);
  };
  const request = (events) => {
    timer = setTimeout(() => notice || say(events.length ? "Working..." : BUSY), PATIENCE_MS);
    model.send({ view, events });
  };
  model.on("msg:custom", (answer) => {
    if (answer.view !== view || notice === GONE) return;
    if (answer.wait) return say(answer.wait);
    clearTimeout(timer);
    timer = null;
    say("");
    queue.length ? request(queue.splice(0)) : onIdle();
  });
  const probe = () => notice || timer || request([]);
  const send = (event) => {
    if (!isKept(event)) return;
    // Only the latest of these matters, so a slow kernel never falls behind the hand.
    if (["drag", "go"].includes(event.kind) && queue.at(-1)?.kind === event.kind) queue.pop();
    queue.push(event);
    probe();
  };
  return { send, probe, say, forget: () => (queue = []), isIdle: () => !timer || notice };
}

function takeKeys(root, onKey) {
  // Jupyter's own undo and redo would change the cell's code.
  // So would the browser's own, which runs on from the name box into whatever was typed before.
  const letterOf = (event) => (/^[a-z]$/i.test(event.key) ? event.key : event.code.replace("Key", "")).toLowerCase();
  const isUndoOrRedo = (event) => (event.ctrlKey || event.metaKey) && !event.altKey && ["y", "z"].includes(letterOf(event));
  const isForJupyter = (event) =>
    !isUndoOrRedo(event) && (event.ctrlKey || event.metaKey || event.altKey || (event.shiftKey && event.key === "Enter"));
  root.addEventListener("focusin", () => root.toggleAttribute(SUPPRESS, true));
  root.onkeyup = () => root.toggleAttribute(SUPPRESS, true);
  root.onkeydown = (event) => {
    root.toggleAttribute(SUPPRESS, !isForJupyter(event));
    if (isForJupyter(event)) return;
    event.stopPropagation();
    const isInBox = event.target.type === "text";
    if (isUndoOrRedo(event)) {
      event.preventDefault();
      if (!isInBox && letterOf(event) === "z" && !event.shiftKey) onKey("u");
      return;
    }
    const isNative = (isInBox && event.key !== REPLACE_KEY) || (event.key === " " && event.target.tagName === "BUTTON");
    if (isNative || !KEYS.test(event.key)) return;
    event.preventDefault();
    if (event.repeat && event.key.length === 1) return; // A held Space would draw the whole stock.
    onKey(event.key.length === 1 ? event.key.toLowerCase() : event.key);
  };
}

function takePointer(table, model, send) {
  const report = (kind, event, more) => {
    const box = table.getBoundingClientRect();
    const shrink = model.get("_controls").width / box.width;
    send({ kind, x: (event.clientX - box.left) * shrink, y: (event.clientY - box.top) * shrink, ...more });
  };
  table.onpointerdown = (event) => {
    if (event.button !== 0) return;
    table.setPointerCapture(event.pointerId);
    report("press", event, { seconds: Date.now() / 1000 });
  };
  table.onpointermove = (event) => event.buttons & 1 && report("drag", event);
  table.onpointerup = (event) => event.button === 0 && report("release", event);
}

function showButtons(bar, buttons, onClick, keepFocus) {
  if (String([...bar.children].map((each) => each.textContent)) !== String(buttons.map((each) => each.label))) {
    if (bar.matches(":focus-within")) keepFocus();
    bar.replaceChildren();
    for (const { label, key } of buttons) {
      const title = `Key: ${key === " " ? "Space" : key}`;
      add(bar, "button", { type: "button", textContent: label, title, onclick: (event) => onClick(key, label, event) });
    }
  }
  buttons.forEach(({ is_on, is_enabled }, i) => {
    Object.assign(bar.children[i], { ariaPressed: is_on, ariaDisabled: !is_enabled });
  });
}

function render({ model, el }) {
  const root = add(el, "div", { className: "solitario", tabIndex: 0, role: "application", ariaLabel: "Solitario" });
  const board = add(root, "div", { className: "solitario-board" });
  const table = add(board, "img", { alt: "The card table", draggable: false });
  const slider = add(board, "input", { type: "range", min: 0, ariaLabel: "Move" });
  const panel = add(root, "div", { className: "solitario-panel" });
  // No text that can wrap stands above a button, or the button would move under the mouse.
  const title = add(panel, "div", { className: "solitario-row solitario-title" });
  const bar = add(panel, "div", { className: "solitario-row" });
  const prompt = add(panel, "form", { className: "solitario-row", hidden: true });
  const name = add(prompt, "input", { type: "text", ariaLabel: "File name" });
  const confirm = add(prompt, "button", { type: "submit" });
  const cancel = add(prompt, "button", { type: "button", textContent: "Cancel" });
  const replace = add(add(panel, "div", { className: "solitario-replace" }), "button", { type: "button" });
  const chance = add(panel, "div", { className: "solitario-row solitario-chance" });
  const message = add(panel, "div", { className: "solitario-message", role: "status" });
  const notice = add(root, "div", { className: "solitario-notice", role: "alert", hidden: true });
  const noticeText = add(notice, "span");
  const focus = () => root.focus({ preventScroll: true });
  let ticker = null;
  let question = "";
  let answered = null; // the name that was last sent to Python
  let prompts = model.get("_controls").prompts;

  const show = () => {
    const controls = model.get("_controls");
    root.style.setProperty("--margin", `${(100 * controls.margin) / controls.width}%`);
    root.style.setProperty("--aspect", controls.aspect);
    title.textContent = controls.title;
    chance.textContent = controls.chance;
    message.textContent = model.get("message");
    table.classList.toggle("solitario-playable", !controls.slider);
    if (!controls.slider && slider.matches(":focus")) focus();
    slider.hidden = !controls.slider;
    if (controls.slider && link.isIdle()) {
      Object.assign(slider, { max: controls.slider[1], value: controls.slider[0] });
    }
    const replacing = controls.buttons.find((each) => each.key === REPLACE_KEY);
    showButtons(bar, controls.buttons.filter((each) => each !== replacing), click, focus);
    if (controls.prompts !== prompts) {
      prompts = controls.prompts;
      if (controls.asking) link.forget();
      ask(controls.asking);
    }
    replace.textContent = replacing?.label;
    showReplace();
    clearTimeout(ticker);
    if (controls.tick_seconds) ticker = setTimeout(tick, 1000 * controls.tick_seconds);
  };
  // Replace acts only on the name that was refused, and only while the box still shows that name.
  const showReplace = () => {
    const isOffered = model.get("_controls").buttons.some((each) => each.key === REPLACE_KEY);
    replace.hidden = !(isOffered && question === "Save" && name.value === answered);
  };
  // The prompt opens without waiting for the kernel, or a name would be played as keys meanwhile.
  const ask = (text) => {
    const [opens, hadFocus] = [text && prompt.hidden, root.matches(":focus-within")];
    if (!text && prompt.matches(":focus-within")) focus();
    prompt.hidden = !(question = text);
    if (opens || !text) answered = null;
    showReplace();
    confirm.textContent = `${text} file`;
    if (opens) name.value = model.get("_controls").file_name;
    if (text && hadFocus) name.focus({ preventScroll: true });
    if (opens && hadFocus) name.select();
  };
  const press = (key, event = { kind: "key", key }) => {
    if (key === REPLACE_KEY) {
      if (!replace.hidden) link.send({ kind: "replace", name: name.value });
      return;
    }
    ask(model.get("_controls").questions[key] ?? "");
    if (!question) link.send(event);
  };
  const showNotice = (text) => {
    noticeText.textContent = text;
    notice.hidden = !text;
    if (text) show();
  };
  const link = connect(model, showNotice, show);
  const click = (key, label, event) => {
    if (!event.detail) return press(key); // The keyboard has pressed it.
    focus(); // After a mouse's click, Space must not press the button again.
    press(key, { kind: "click", label, x: event.clientX, y: event.clientY, seconds: Date.now() / 1000 });
  };
  const tick = () => link.send({ kind: "tick", seconds: Date.now() / 1000 });
  const answer = (text) => {
    answered = text;
    link.send({ kind: "answer", question, name: text });
  };
  const dismiss = () => (answer(""), ask(""));

  takeKeys(root, press);
  takePointer(table, model, link.send);
  table.addEventListener("pointerdown", () => (ask(""), focus()));
  root.onpointerenter = root.onfocus = () => void link.probe();
  slider.oninput = () => (notice.hidden ? link.send({ kind: "go", position: slider.valueAsNumber }) : show());
  prompt.onsubmit = (event) => (event.preventDefault(), answer(name.value));
  cancel.onclick = dismiss;
  replace.onclick = () => (focus(), press(REPLACE_KEY));
  name.oninput = showReplace;
  name.onkeydown = (event) => void (event.key === "Escape" && dismiss());

  const showFrame = () => {
    const old = table.src;
    table.src = URL.createObjectURL(new Blob([model.get("_frame")], { type: "image/jpeg" }));
    URL.revokeObjectURL(old);
  };
  // JupyterLab tells of a restart at once. Elsewhere it shows when a request gets no answer.
  const status = model.widget_manager?.kernel?.statusChanged;
  const onStatus = (_, now) => /restarting|dead/.test(now) && link.say(GONE);
  status?.connect(onStatus);
  model.on("change:_frame", showFrame);
  model.on("change:_controls change:message", show);
  model.on("comm:close", () => link.say(GONE));
  showFrame();
  show();
  return () => (clearTimeout(ticker), status?.disconnect(onStatus));
}

export default { render };
