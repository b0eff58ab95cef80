// The API key, which lasts as long as the tab, and the dialog that asks for it.
const STORED_AS = "pcdist-api-key";
let asking;

export function storedKey() {
  return sessionStorage.getItem(STORED_AS);
}

/** Whether there is another key to try than the `refused` one. Requests that wait together share one dialog. */
export function askForKey(refused) {
  if (storedKey() && storedKey() !== refused) return true;
  asking ??= new Promise((resolve) => {
    const dialog = document.getElementById("key");
    const form = dialog.querySelector("form");
    form.reset();
    form.querySelector("[role=alert]").hidden = !refused;
    dialog.returnValue = "";
    dialog.onclose = () => {
      if (dialog.returnValue) sessionStorage.setItem(STORED_AS, form.elements.key.value.trim());
      else sessionStorage.removeItem(STORED_AS);
      asking = null;
      resolve(Boolean(dialog.returnValue));
    };
    dialog.showModal();
  });
  return asking;
}
