// What was dropped or chosen, as logs. A log is `{ name, files }`, with each file as `{ file, path }`.
// The rules are those of pcdist/formats/tables/paths.py.
const PACKED = String.raw`(\.(gz|bz2|xz|zst|zip))?$`;
const RECORDING = String.raw`(mcap|db3)(\.zstd)?|bag(\.active)?|ulg|hdf5|h5`;
const TABLE_NAME = new RegExp(String.raw`\.(csv|tsv|parquet|pq|jsonl|ndjson|xlsx|${RECORDING})${PACKED}`, "i");
const TEXT_NAME = new RegExp(String.raw`^(?!readme|licen[cs]e).*\.(txt|dat|data|log)${PACKED}`, "i");
// LeRobot keeps tables of statistics in `meta`. Only the names of its tasks are needed from there.
const PASSED_OVER = /\/(meta\/|[._]|~\$)/;

export function fileLog(file) {
  return { name: file.name, files: [{ file, path: file.name }] };
}

/** By name, with numbers by value. An item takes the place of an earlier one with its key. */
export function inOrder(items, nameOf, keyOf = nameOf) {
  const distinct = [...new Map(items.map((item) => [keyOf(item), item])).values()];
  return distinct.sort((one, other) => nameOf(one).localeCompare(nameOf(other), "en", { numeric: true }));
}

/** Equal for a log that was chosen twice, but not for two that only share a name. */
export function logKey({ name, files }) {
  return JSON.stringify([name, files.map(({ file }) => [file.name, file.size, file.lastModified])]);
}

export function joinedLogs(logs, name) {
  const files = inOrder(
    logs.flatMap((log) => log.files),
    (each) => each.path,
  );
  if (logs.length === 1) name ??= logs[0].name;
  return { name: name ?? files[0].path + (files.length > 1 ? ` and ${files.length - 1} more` : ""), files };
}

/** A folder's tables. Unless it is one bag or one LeRobot dataset, it also has `runs`: its files and subfolders. */
export function folderLog(folder, found) {
  // A part of a path like arm=left becomes a column, which the folder's own name must not.
  const name = folder.replaceAll("=", " ");
  const all = found.map(({ file, path }) => ({ file, path: name + path.slice(folder.length) }));
  const lists = all.filter(({ path }) => path.endsWith("/meta/info.json"));
  const datasets = lists.map(({ path }) => path.replace(/meta\/info\.json$/, ""));
  const isSideFile = (path) =>
    datasets.some((dataset) => path.startsWith(dataset) && !path.startsWith(`${dataset}data/`));
  const shown = all.filter(({ path }) => !PASSED_OVER.test(path) && !isSideFile(path));
  const named = (pattern) => shown.filter(({ file }) => pattern.test(file.name));
  const tables = [TABLE_NAME, TEXT_NAME].map(named).find((found) => found.length);
  if (!tables)
    throw new Error(`${name} holds no table: no .csv, .tsv, .parquet, .jsonl, .xlsx, .txt or recording.`);
  const tasksOf = (dataset) =>
    ["parquet", "jsonl"].flatMap((kind) => all.filter(({ path }) => path === `${dataset}meta/tasks.${kind}`));
  const files = [...tables, ...datasets.flatMap((dataset) => tasksOf(dataset).slice(0, 1))];
  const isBag = all.some(({ path }) => [`${name}/metadata.yaml`, `${name}/${name}_0.db3`].includes(path));
  const entries = Map.groupBy(files, ({ path }) => path.split("/")[1]);
  const runs = [...entries].map(([entry, files]) => {
    const inner = files.map(({ file, path }) => ({ file, path: path.slice(name.length + 1) }));
    return joinedLogs([{ files: inner }], entry);
  });
  return { ...joinedLogs([{ files }], name), runs: isBag || datasets.includes(`${name}/`) ? null : runs };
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
