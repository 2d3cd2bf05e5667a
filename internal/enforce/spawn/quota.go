package spawn

// OverQuota is in the message of a step that a limit on the number of namespaces has refused.
// cordon doctor, which sees only a run's output, recognises the cause by it.
const OverQuota = "the limit on namespaces is reached"
