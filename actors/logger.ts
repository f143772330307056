/** Where a broker reports on itself. `console` is one. Nothing secret or private is passed to it. */
export interface Logger {
  /** Optional, since it is told of every request. */
  debug?(message: string, fields?: Record<string, unknown>): void;
  info(message: string, fields?: Record<string, unknown>): void;
  warn(message: string, fields?: Record<string, unknown>): void;
  error(message: string, fields?: Record<string, unknown>): void;
}
