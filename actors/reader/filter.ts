import { intersect, matches, parsePattern, type Pattern } from "../../protocol/envelope/pattern.ts";
import { Refusal } from "../../protocol/errors.ts";
import { allows, type Authority } from "../../protocol/keys/authority.ts";
import { INTEREST } from "../feed.ts";

/** A workspace, then perhaps a family of its subjects, then perhaps a lane. Each has an index. */
export type Place = string[];

/** `ol.v1.tenant.T.workspace.W` has this many tokens. */
const PREFIX_TOKENS = 6;

/** The two tokens after those. It costs a fraction of splitting the subject. */
const FAMILY_AND_LANE = new RegExp(`^(?:[^.]*\\.){${PREFIX_TOKENS}}([^.]*)(?:\\.([^.]*))?`);

/** The place of one subject. */
export function placeOfSubject(workspace: string, subject: string): Place {
  const [, family, lane] = FAMILY_AND_LANE.exec(subject) ?? [];
  return lane ? [workspace, family, lane] : family ? [workspace, family] : [workspace];
}

/** The narrowest place that holds every subject of a pattern. */
function placeOf(workspace: string, tokens: Pattern): Place {
  const place = [workspace];
  for (const token of tokens.slice(PREFIX_TOKENS, PREFIX_TOKENS + 2)) {
    if (token === "*" || token === ">") break;
    place.push(token);
  }
  return place;
}

/** The envelopes of one workspace that a reader wants and may see. */
export class Filter {
  readonly workspace: string;
  /** Where they can be. No place lies within another. */
  readonly places: Place[];
  /** Equal for filters that let the same envelopes through. */
  readonly name: string;
  readonly #patterns: readonly Pattern[];
  readonly #agents: readonly string[] | null | undefined;

  constructor(workspace: string, patterns: readonly Pattern[], agents?: readonly string[] | null) {
    this.workspace = workspace;
    this.#patterns = patterns;
    this.#agents = agents;
    this.name = JSON.stringify([workspace, patterns, agents]);
    const places = new Map(
      patterns.map((pattern) => placeOf(workspace, pattern)).map((place) => [place.join(), place]),
    );
    this.places = places.values()
      .filter((place) => !place.some((_, length) => places.has(place.slice(0, length).join())))
      .toArray();
  }

  /**
   * What a key sees of a subject pattern, or of the whole workspace.
   *
   * @throws {Refusal} `subject_authorisation` if that can never be anything.
   */
  static within(authority: Authority, workspace: string, subject = ">"): Filter {
    const asked = parsePattern(subject);
    const patterns = authority.subjects?.map((limit) => intersect(limit, asked)).filter((one) =>
      !!one
    );
    if (patterns?.length !== 0) return new Filter(workspace, patterns ?? [asked], authority.agents);
    throw new Refusal(
      "subject_authorisation",
      `${subject} is outside the key's limit on subjects; use a key whose delegation includes it.`,
    );
  }

  /** Whether it lets every envelope of its workspace through. */
  get acceptsAll(): boolean {
    return !this.#agents && this.#patterns.some(([first]) => first === ">");
  }

  /** What to watch for new matches. */
  get interests(): string[] {
    return this.places.map(INTEREST.envelopes);
  }

  accepts({ subject, agents }: { subject: string; agents: readonly string[] | null }): boolean {
    return this.#patterns.some((pattern) => matches(pattern, subject)) &&
      (agents?.every((agent) => allows(this.#agents, agent)) ?? true);
  }
}
