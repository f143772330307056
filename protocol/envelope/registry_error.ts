/** A fault in a registry or one of its schemas. The message is `FILE: PLACE: CAUSE`. */
export class RegistryError extends Error {
  override name = "RegistryError";
  readonly file: string;
  readonly place: string;

  constructor(file: string, place: string, cause: string) {
    super(`${file}: ${place}: ${cause}`);
    this.file = file;
    this.place = place;
  }
}
