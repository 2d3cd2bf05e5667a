// Written by `cordon agent add opencode`, and removed by `cordon agent remove opencode`.
// It asks cordon about each tool call. Throwing refuses the call.
import { spawnSync } from "node:child_process"

const cordon = CORDON

export const Cordon = async ({ directory }) => {
  let config
  const conversations = new Set()
  const ask = (hook_event_name, session_id, more) => {
    const input = JSON.stringify({ hook_event_name, session_id, cwd: directory, workspace_roots: [directory], shell: config?.shell, ...more })
    const answer = spawnSync(cordon, ["hook", "opencode"], { input, encoding: "utf8", timeout: 30000, maxBuffer: 1 << 30 })
    if (answer.status !== 0) throw new Error(answer.stderr || `cordon did not answer: ${answer.error ?? answer.signal}`)
    return answer.stdout ? JSON.parse(answer.stdout) : {}
  }
  const end = (id) => conversations.delete(id) && ask("end", id)
  return {
    config: async (loaded) => { config = loaded },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      conversations.add(sessionID)
      const answer = ask("tool", sessionID, { tool_name: tool, tool_input: args })
      if (answer.refusal) throw new Error(answer.refusal)
      Object.assign(args, answer.input)
    },
    "shell.env": async ({ sessionID }, { env }) => { env.CORDON_CONVERSATION = sessionID ?? "" },
    event: async ({ event }) => { if (event.type === "session.deleted") end(event.properties.info.id) },
    dispose: async () => conversations.forEach(end),
  }
}
