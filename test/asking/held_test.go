//go:build linux

package asking

import "testing"

func TestPickingShowsAHeldChangeBeforeItAsks(t *testing.T) {
	const applying = "Apply this change?"
	w := newWorld(t)
	if w.Tier() != "full" {
		t.Skip("only the full tier holds changes")
	}
	w.Write(".mcp.json", "mine\n")
	w.Confined("seq 500 >.mcp.json").Exits(0)
	w.Cordon("allow").Says("cordon allow --change .mcp.json")
	p := sitAt(w, "cordon allow")
	p.answers(picking, "1")
	shown := p.ends("0")
	wantIn(w, shown, "does not fit into a question")
	wantNotIn(w, shown, applying)

	w.Confined("echo shown >.mcp.json").Exits(0)
	p = sitAt(w, "cordon allow")
	p.answers(picking, "1")
	wantIn(w, p.sees("[y/N] "), "+shown")
	w.Confined("echo swapped >.mcp.json").Exits(0)
	p.types("y\n")
	wantIn(w, p.ends("125"), "not applied")
	w.WantEqual(w.Read(".mcp.json"), "mine\n")

	p = sitAt(w, "cordon allow")
	p.answers(picking, "1")
	p.answers("y: apply it", "y")
	p.ends("0")
	w.WantEqual(w.Read(".mcp.json"), "swapped\n")
}
