// Written by `cordon agent add opencode`, and removed by `cordon agent remove opencode`.
// It asks cordon about each tool call. Throwing refuses the call.
import { execFile, spawnSync } from "node:child_process"

const cordon = CORDON

export const Cordon = async ({ client, directory }) => {
  let config
  const conversations = new Set()
  // A subagent has a session of its own, but the user's answers in its conversation hold for it.
  const subagents = new Map()
  const conversationOf = (id) => subagents.get(id) ?? id
  const payload = (hook_event_name, session_id, more) =>
    JSON.stringify({ hook_event_name, session_id, cwd: directory, workspace_roots: [directory], shell: config?.shell, ...more })
  const ask = (...call) => {
    const input = payload(...call)
    const answer = spawnSync(cordon, ["hook", "opencode"], { input, encoding: "utf8", timeout: 30000, maxBuffer: 1 << 30 })
    if (answer.status !== 0) throw new Error(answer.stderr || `cordon did not answer: ${answer.error ?? answer.signal}`)
    return answer.stdout ? JSON.parse(answer.stdout) : {}
  }
  // cordon may wait here for the user to answer in another terminal, so this does not block opencode. It never fails.
  const news = (id) => new Promise((resolve) => {
    const hook = execFile(cordon, ["hook", "opencode"], (error, stdout) => resolve(error || !stdout ? {} : JSON.parse(stdout)))
    hook.stdin.on("error", () => {}).end(payload("after", id))
  })
  // Without a terminal there is nowhere to show a toast, which is no reason to fail.
  const show = async (message) => {
    try { if (message) await client.tui.showToast({ body: { message, variant: "warning", duration: 15000 } }) } catch {}
  }
  const end = (id) => conversations.delete(id) && ask("end", id)
  return {
    config: async (loaded) => { config = loaded },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      conversations.add(conversationOf(sessionID))
      const answer = ask("tool", conversationOf(sessionID), { tool_name: tool, tool_input: args })
      show(answer.line)
      if (answer.refusal) throw new Error(answer.refusal)
      Object.assign(args, answer.input)
    },
    "tool.execute.after": async ({ sessionID }, result) => {
      const answer = await news(conversationOf(sessionID))
      show(answer.line)
      if (answer.remark && typeof result?.output === "string") result.output += "\n" + answer.remark
    },
    "shell.env": async ({ sessionID }, { env }) => { env.CORDON_CONVERSATION = conversationOf(sessionID) ?? "" },
    event: async ({ event }) => {
      const session = event.properties?.info
      if (event.type === "session.created" && session.parentID) subagents.set(session.id, conversationOf(session.parentID))
      if (event.type === "session.deleted") end(session.id)
    },
    dispose: async () => conversations.forEach(end),
  }
}
