// Puts a selection into the address. Streamlit's own way adds an entry to the history, so Back would take two presses.

export default function setAddress({ data }) {
  const shown = new URLSearchParams(location.search);
  const wanted = new URLSearchParams(data.link);
  shown.delete("tab"); // a link may name one, which holds until the selection changes
  for (const one of [shown, wanted]) one.sort();
  if (`${shown}` === `${wanted}`) return;
  const address = new URL(location.href);
  address.search = `${new URLSearchParams(data.link)}`;
  history.replaceState(history.state, "", address);
}
