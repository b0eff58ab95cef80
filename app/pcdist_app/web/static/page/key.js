// The API key, which lasts as long as the tab, and the dialog that asks for it.
const STORED_AS = "pcdist-api-key";
let asking;

export function storedKey() {
  return sessionStorage.getItem(STORED_AS);
}

/** A link may bring the key, as `#key=…`. It leaves the address, and so the browser's history. */
export function takeKeyFromAddress() {
  if (!location.hash.startsWith("#key=")) return;
  const key = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key");
  // No other key could be sent in a header.
  if (/^[ -~]+$/.test(key)) sessionStorage.setItem(STORED_AS, key);
  history.replaceState(null, "", "#/");
}

/** Whether there is another key to try than the `refused` one, if any. Requests that wait together share one dialog. */
export function askForKey(refused) {
  if (refused !== undefined && storedKey() && storedKey() !== refused) return true;
  asking ??= new Promise((resolve) => {
    const dialog = document.getElementById("key");
    const form = dialog.querySelector("form");
    form.reset();
    form.querySelector("[role=alert]").hidden = !refused;
    dialog.returnValue = "";
    dialog.onclose = () => {
      if (dialog.returnValue) sessionStorage.setItem(STORED_AS, form.elements.key.value.trim());
      else if (refused) sessionStorage.removeItem(STORED_AS);
      asking = null;
      resolve(Boolean(dialog.returnValue));
    };
    dialog.showModal();
  });
  return asking;
}
