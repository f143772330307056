// What Linux says of a process.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";

/** Memory and the WAL's size are in MB. */
export function gauge(pid: number, data: string) {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  const megabytes = (name) =>
    Math.round(Number(status.split(`${name}:`)[1].split("kB")[0]) / 976.6);
  const wal = `${data}/countersign.db-wal`;
  return {
    resident: megabytes("VmRSS"),
    peak: megabytes("VmHWM"),
    descriptors: readdirSync(`/proc/${pid}/fd`).length,
    wal: existsSync(wal) ? Math.round(statSync(wal).size / 1e6) : 0,
  };
}

/** The memory that Deno Deploy gives an instance. */
export const MEMORY_MB = 768;
