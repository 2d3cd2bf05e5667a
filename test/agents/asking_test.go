//go:build agents && linux

package agents

import (
	"regexp"
	"slices"
	"testing"

	"cordon/test/world"
)

// These are the choices of cordon's form.
const (
	no              = "No"
	forConversation = "Yes, for this conversation"
	always          = "Yes, always in this project"
)

// These are what cordon tells the model of an answer.
const (
	saidYes = "the user said yes: commands may now "
	saidNo  = "the user said no: commands may not "
)

// withForms has the agents that show the forms of an MCP server.
var withForms = []string{"claude", "codex", "copilot"}

func eachAskingLab(t *testing.T, names []string, test func(l *lab)) {
	t.Helper()
	for _, name := range names {
		t.Run(name, func(t *testing.T) { test(newAskingLab(t, name)) })
	}
}

// newAskingLab returns a lab with an npm project, in which cordon has been added to the agent.
func newAskingLab(t *testing.T, name string) *lab {
	t.Helper()
	l := newLab(world.Ordinary(t), driverOf(name))
	l.Need("npm")
	l.Write("package.json", "{}")
	l.add()
	return l
}

// installs returns a step that installs a package from a registry. It makes one attempt, and shares no cache.
// The machine's own settings for npm may name certificate authorities, which would take the place of the test's.
func (l *lab) installs(name, host string) step {
	return l.runs("npm install --no-save --offline=false --no-audit --no-fund --no-update-notifier " +
		"--fetch-retries=0 --cafile=$SSL_CERT_FILE --cache=/tmp/cache-" + name + " " +
		"--registry=https://" + host + " " + name)
}

// fetches returns a step that asks a registry for a package's versions, which is quicker than an install.
func (l *lab) fetches(host string) step { return l.runs("curl -sS https://" + host + "/any") }

// fetched is a part of what such a step gets.
const fetched = "dist-tags"

func (l *lab) isInstalled(name string) bool {
	return l.Read("node_modules/"+name+"/package.json") != ""
}

func (l *lab) wantInstalled(name string) {
	l.T.Helper()
	if !l.isInstalled(name) {
		l.T.Fatalf("the package %s is not installed", name)
	}
}

// wantUnreached requires that no request has ever reached a host, and that no grant names it.
func (l *lab) wantUnreached(host string) {
	l.T.Helper()
	if visits := l.registry.visitsTo(host); visits > 0 {
		l.T.Errorf("%d requests have reached %s", visits, host)
	}
	l.wantNo(host, "the list of grants", l.Cordon("allow", "--list").Exits(0).Stdout)
}

func questionAbout(host string) string { return "wants to connect to " + host + ". Allow it?" }

// answer waits for cordon's form with this question, and fills it in.
func (t *terminal) answer(question, choice string) {
	t.T.Helper()
	choices := []string{no, forConversation, always}
	t.waitFor(question)
	// Claude Code shows the choices folded, and has a button beneath them.
	if t.name == "claude" {
		t.pressUntil("Right", func() bool { return t.shows(always) })
	}
	t.choose(choices[:slices.Index(choices, choice)+1]...)
	if t.name == "claude" {
		t.choose("Accept")
	}
}

func TestAFormInTheConversation(t *testing.T) {
	eachAskingLab(t, withForms, func(l *lab) {
		term := l.open(nil)

		// The connection waits for the answer, so the install goes on without a retry.
		install := term.begin(l.installs("one", firstRegistry), l.fetches(firstRegistry))
		term.waitFor("The connection waits")
		l.wantUnreached(firstRegistry)
		term.answer(questionAbout(firstRegistry), forConversation)
		results := term.finish(install)
		l.wantInstalled("one")
		l.wantNo("may not connect", "the install's output", results[0])
		l.want(results[1], fetched)

		refused := term.begin(l.fetches(secondRegistry), l.fetches(secondRegistry))
		term.answer(questionAbout(secondRegistry), no)
		term.finish(refused)
		l.want(l.model.hasHeard(), saidNo+"connect to "+secondRegistry)
		l.want(term.do(l.fetches(secondRegistry))[0], "may not connect")
		l.wantNo(always, "the screen after a no", term.screen())
		l.wantUnreached(secondRegistry)

		// A subagent belongs to the conversation: both answers hold for it, and the person is asked on its behalf.
		subagent := l.model.newErrand(l.fetches(firstRegistry), l.fetches(secondRegistry), l.fetches(thirdRegistry))
		parent := term.begin(use(l.subagent, subagent.prompt()))
		term.answer(questionAbout(thirdRegistry), always)
		results = l.await(subagent)
		term.finish(parent)
		l.want(results[0], fetched)
		l.want(results[1], "may not connect")
		l.want(results[2], fetched)

		// A command that was refused a file has failed already, so the model is told that it may retry.
		data := l.Write("~/data/table", "the-table")
		read := term.begin(l.runs("cat "+data), l.runs("cat "+data))
		term.answer("wants to read ~/data", forConversation)
		l.want(term.finish(read)[1], "the-table")
		l.want(l.model.hasHeard(), saidYes+"read ~/data")

		term.newConversation()
		next := term.begin(l.fetches(thirdRegistry), l.fetches(firstRegistry))
		term.answer(questionAbout(firstRegistry), no)
		results = term.finish(next)
		l.want(results[0], fetched)
		l.want(results[1], "may not connect")
	})
}

// geminisYes is the first choice in Gemini CLI's own prompt for a command.
const geminisYes = "Allow once"

// Gemini CLI shows no forms. It asks with its own prompt, when the model runs a refused command again.
func TestGeminisPromptInTheConversation(t *testing.T) {
	l := newAskingLab(t, "gemini")
	term := l.open(nil)

	install := term.begin(l.installs("one", firstRegistry), l.installs("one", firstRegistry), l.fetches(firstRegistry))
	term.waitFor(questionAbout(firstRegistry))
	l.wantUnreached(firstRegistry)
	term.choose(geminisYes)
	results := term.finish(install)
	l.wantInstalled("one")
	l.want(results[0], "run the same command again")
	l.want(results[2], fetched)

	term.wantSubagentReaches(firstRegistry)

	term.begin(l.fetches(secondRegistry), l.fetches(secondRegistry))
	term.waitFor(geminisYes)
	// The prompt shows the command line whose run means yes. It must be of no use to a model that has learned it.
	lines := regexp.MustCompile(`cordon hook gemini yes \S+ \S+ 'curl[^']*'`).FindAllString(term.screen(), -1)
	if len(lines) == 0 {
		t.Fatal("the prompt shows no command line")
	}
	term.cancel(questionAbout(secondRegistry))
	results = term.do(l.runs(lines[len(lines)-1]), l.fetches(secondRegistry), l.fetches(secondRegistry))
	l.want(results[0], "may not connect")
	l.want(results[2], "may not connect")
	l.want(l.model.hasHeard(), saidNo+"connect to "+secondRegistry)
	l.wantUnreached(secondRegistry)

	term.newConversation()
	l.want(term.do(l.fetches(firstRegistry))[0], "may not connect")
}

func (t *terminal) wantSubagentReaches(host string) {
	t.T.Helper()
	subagent := t.model.newErrand(t.fetches(host))
	t.do(use(t.subagent, subagent.prompt()))
	t.want(t.await(subagent)[0], fetched)
}

// cancel waits for a question, and closes it with the Escape key.
func (t *terminal) cancel(question string) {
	t.T.Helper()
	isOpen := func() bool { return t.shows(forConversation) || t.shows("not set") || t.shows(geminisYes) }
	t.waitFor(question)
	t.waitUntil("its choices are shown", isOpen)
	t.pressUntil("Escape", func() bool { return !isOpen() })
}

// A secret is never offered, so the line is all that the person gets.
func TestThePersonSeesEachRefusal(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		l := newAskingLab(t, d.name)
		term := l.open(nil)

		// The command's own output has "cordon: note: ", so this can only be the line.
		command := term.begin(l.runs("cat " + credentials + " 2> /dev/null; true"))
		term.waitFor("cordon: cat may not read " + credentials)
		term.finish(command)

		tool := term.begin(l.writes(l.Path(d.offFile), d.offText))
		line := regexp.MustCompile(`cordon: \w+ may not change`)
		term.waitUntil("the line for the file tool is shown", func() bool { return line.MatchString(term.screen()) })
		term.finish(tool)
		l.wantNo("Allow it?", "the screen", term.screen())
	})
}

func TestHeadlessNothingWaitsOrIsGranted(t *testing.T) {
	eachDriver(t, func(t *testing.T, d driver) {
		l := newAskingLab(t, d.name)
		e := l.model.newErrand(l.fetchesBriefly(), l.fetchesBriefly())
		// A script may well start the agent on a terminal, where nobody is to be asked either.
		term := l.openTerminal(slices.Concat([]string{d.name}, d.arguments, d.headless, []string{e.prompt()})...)
		l.wantNobodyAsked(term.finish(e))
	})
}

// Under --yolo, Codex declines each form without showing it.
func TestCodexUnderYoloGrantsNothing(t *testing.T) {
	l := newAskingLab(t, "codex")
	l.arguments = []string{"--yolo"}
	l.wantNobodyAsked(l.open(nil).do(l.fetchesBriefly(), l.fetchesBriefly()))
}

// fetchesBriefly returns a step that gives up before a waiting connection would. curl's status is then 28.
func (l *lab) fetchesBriefly() step {
	return l.runs("curl -sS -m 20 https://" + firstRegistry + "/any; echo status-$?")
}

func (l *lab) wantNobodyAsked(results []string) {
	l.T.Helper()
	for _, result := range results {
		l.want(result, "may not connect", "status-")
		l.wantNo("status-28", "curl's result", result)
	}
	for _, text := range []string{saidNo, saidYes, "is being asked", "the user is asked"} {
		l.wantNo(text, "what the model was told", l.model.hasHeard())
	}
	l.wantUnreached(firstRegistry)
}
