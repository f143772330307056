import { z } from "zod";
import { blocksExist, getBlocks, putBlocks } from "../../actors/requests/blocks.ts";
import { base64url } from "../../protocol/keys/key_id.ts";
import { blockFromContent, childIds } from "../../protocol/topic/block.ts";
import type { InspectedBlock } from "../../protocol/topic/inspect.ts";
import { type Forms, json, listed } from "../answers.ts";
import { guarded, type Route, W } from "../route.ts";
import { ID, listOf } from "../shapes.ts";

const BEFORE_CONTENT = blockFromContent(new Uint8Array());

const BLOCK_FORMS: Forms<InspectedBlock> = {
  binary: ({ content }) => [BEFORE_CONTENT, content],
  readable: ({ id, content }) =>
    JSON.stringify({
      id,
      children: childIds(content),
      block: base64url(blockFromContent(content)),
    }),
};

export const BLOCK_ROUTES: Route[] = [
  guarded(
    {
      method: "POST",
      path: `${W}/blocks`,
      summary: "Store blocks",
      needs: ["topic.write"],
      body: "bytes",
    },
    async ({ call, access, body }) => json({ ids: await putBlocks(access, call.workspace, body) }),
  ),

  guarded({
    method: "POST",
    path: `${W}/blocks/exist`,
    summary: "Ask which blocks are stored",
    needs: ["topic.read", "topic.write"],
    body: z.strictObject({ ids: listOf(ID) }),
  }, async ({ call, access, body }) => json(await blocksExist(access, call.workspace, body.ids))),

  guarded({
    method: "POST",
    path: `${W}/blocks/get`,
    summary: "Stream blocks, and optionally all below them",
    needs: ["topic.read"],
    body: z.strictObject({ ids: listOf(ID), include_children: z.boolean().default(false) }),
  }, async ({ call, access, body }) => {
    const pages = await getBlocks(access, call.workspace, body.ids, body.include_children);
    return listed(call, pages, BLOCK_FORMS);
  }),
];
