// What was dropped or chosen, as logs. A log is `{ name, files }`, with each file as `{ file, path }`.
const PACKED = String.raw`(\.(gz|bz2|xz|zst|zip))?$`;
const TABLE_NAME = new RegExp(String.raw`\.(csv|tsv|parquet|pq|jsonl|ndjson|xlsx)${PACKED}`, "i");
const TEXT_NAME = new RegExp(String.raw`^(?!readme|licen[cs]e).*\.(txt|dat|data|log)${PACKED}`, "i");
// LeRobot keeps tables of tasks and statistics in `meta`.
const PASSED_OVER = /\/(meta\/|[._]|~\$)/;

export function fileLog(file) {
  return { name: file.name, files: [{ file, path: file.name }] };
}

/** In the order of their paths, with numbers by value. A file takes the place of an earlier one of its path. */
export function joinedLogs(logs, name) {
  const files = [...new Map(logs.flatMap((log) => log.files).map((each) => [each.path, each])).values()];
  files.sort((one, other) => one.path.localeCompare(other.path, "en", { numeric: true }));
  if (logs.length === 1) name ??= logs[0].name;
  return { name: name ?? files[0].path + (files.length > 1 ? ` and ${files.length - 1} more` : ""), files };
}

/** A folder's tables, chosen as the command chooses them. */
export function folderLog(name, all) {
  const shown = all.filter(({ path }) => !PASSED_OVER.test(path));
  const named = (pattern) => shown.filter(({ file }) => pattern.test(file.name));
  const files = [TABLE_NAME, TEXT_NAME].map(named).find((found) => found.length);
  if (!files) throw new Error(`${name} holds no table: no .csv, .tsv, .parquet, .jsonl, .xlsx or .txt.`);
  return joinedLogs([{ files }], name);
}

/** One for each file or folder of a drop. */
export function droppedLogs({ items }) {
  const logs = [...items]
    .filter((item) => item.kind === "file")
    .map(async (item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? folderLog(entry.name, await filesIn(entry)) : fileLog(item.getAsFile());
    });
  return Promise.all(logs);
}

async function filesIn(entry) {
  if (entry.isFile) return [{ file: await new Promise(entry.file.bind(entry)), path: entry.fullPath.slice(1) }];
  const reader = entry.createReader();
  const entries = [];
  // A folder is read in batches, of which the last is empty.
  let batch;
  do {
    batch = await new Promise(reader.readEntries.bind(reader));
    entries.push(...batch);
  } while (batch.length > 0);
  return (await Promise.all(entries.map(filesIn))).flat();
}
