package stored

import "testing"

func TestALogStillVerifiesAndGrows(t *testing.T) {
	f := restored(t, "log")
	f.Cordon("log", "verify").Works().Says("4 entries are intact").
		Says("6e5fc2609d3658f1411d3a00661b931fe30de1a242c95a2cbe88b62265f7e32e")
	f.Cordon("log", "--label", "by=release").Works().Says("echo first")
	f.Cordon("log", "show", "494c7afed354eeef").Works().Says(".mcp.json")

	f.Cordon("echo", "later").Prints("later\n")
	f.Cordon("log", "verify").Works().Says("6 entries are intact")
	f.Cordon("log").Works().Says("echo first").Says("echo later")
}
