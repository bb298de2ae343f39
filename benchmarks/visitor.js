// One visitor, who uploads a photo at an agreed moment and moves a slider while told to wait.
// The viewer's `visit` says what happened.
(viewer, { base64, name, moment }) => {
  const find = (id, root = document) => root.querySelector(`[data-testid=${id}]`);
  const transfer = new DataTransfer();
  transfer.items.add(new File([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))], name));
  viewer.visit = { told: false, live: false };
  setTimeout(() => {
    const input = find("stFileUploaderDropzoneInput");
    input.files = transfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }, moment - Date.now());
  const watching = setInterval(() => {
    if (!find("stSpinner")?.textContent.includes("Waiting")) return;
    clearInterval(watching);
    const [slider, score] = [find("k-plus", viewer), find("class-score", viewer)];
    const before = score.textContent;
    slider.value = 300;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    slider.dispatchEvent(new Event("change", { bubbles: true }));
    viewer.visit = { told: true, live: score.textContent !== before };
  }, 500);
};
