// A photo dropped anywhere on the page goes to the page's uploader.

window.ondragover = window.ondrop = (event) => {
  const zone = document.querySelector('.st-key-photo-drop [data-testid="stFileUploaderDropzone"]');
  // The uploader cancels every drop on the page, so only the target says whether it has taken this one.
  if (!zone || zone.contains(event.target) || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  event.dataTransfer.dropEffect = "copy";
  if (event.type === "drop") {
    const input = zone.querySelector("input");
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  }
};
