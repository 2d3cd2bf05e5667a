package gitrepo

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
)

const everydayConfig = `# Use the ssh key for work.
[core]
	bare = false
	askPass = /usr/bin/ssh-askpass
	sshCommand = ssh -i ~/.ssh/deploy_key -o PasswordAuthentication=no
[remote "origin"]
	url = git@example.test:auth/token-service.git
	pushurl = ssh://git@example.test:2222/a.git
	url = https://alice@example.test/team/a.git?ref=main
	url = https://Org-2000@example.test/Org-2000/_git/a
	url = https://example.test:8443/@scope/a
	fetch = +refs/heads/*:refs/remotes/origin/*
[branch "fix/password-reset-20240101"]
	merge = refs/heads/fix/password-reset-20240101
	vscode-merge-base = origin/main
[branch "auth-20240101-token"]
	merge = refs/heads/auth-20240101-token
[submodule "libs/auth"]
	url = ../auth.git
[user]
	email = a@example.test
	signingKey = 0123456789ABCDEF
[credential "https://example.test"]
	helper = store --file ~/.git-credentials
	helper = !/usr/bin/gh auth git-credential
	helper = "!f() { echo password=$GH_TOKEN; }; f"
	username = alice
	credentialStore = cache
[http]
	cookieFile = ~/.cookies
	sslKey = ~/key.pem
	saveCookies
	emptyAuth = true
	proxy = proxy.example.test:8080
	extraHeader =
[sendemail]
	smtpAuth = PLAIN
[transfer]
	credentialsInUrl = warn
[alias]
	pw = push --force-with-lease
`

func TestAnEverydayConfigIsNotMasked(t *testing.T) {
	if masked, keys := MaskConfig(everydayConfig); masked != everydayConfig || keys != nil {
		t.Errorf("%q are hidden in\n%s", keys, masked)
	}
}

// maskedTexts has texts and their masked forms, in which § stands for the placeholder. Each credential has S3CR in it.
var maskedTexts = [][2]string{
	{"[remote \"o\"]\n\turl = https://dev:S3CR@h/a.git # mine\n", "[remote \"o\"]\n\turl = https://dev:§@h/a.git # mine\n"},
	{"[a]b=https://S3CR@h/a", "[a]b=https://§@h/a"},
	{"[a]b=HTTPS://S3CR:x-oauth-basic@h/a", "[a]b=HTTPS://§:§@h/a"},
	{"[a]b=https://S3CR:@h/a", "[a]b=https://§:@h/a"},
	{"[a]b=ssh://git:S3@CR@h/a", "[a]b=ssh://git:§@h/a"},
	{"[a]b=https://u:a/S3CR b@h/a", "[a]b=https://u:§@h/a"},
	{"[a]b=https://mirror/https://u:S3CR@h/a", "[a]b=https://mirror/https://u:§@h/a"},
	{"[a]b=https://h/a?x=1&private_token=S3CR&sig=S3CR&y=2", "[a]b=https://h/a?x=1&private_token=§&sig=§&y=2"},
	{"[a]b=https://h/ghp_S3CR00000000/a", "[a]b=https://h/§/a"},
	{"[a]b=x eyJS3CR00000.S3CR.S3CR", "[a]b=§"},
	{"[http]proxy=u:S3CR@h:80", "[http]proxy=u:§@h:80"},
	{"[http]extraHeader = AUTHORIZATION: basic S3CR==", "[http]extraHeader = AUTHORIZATION: §"},
	{"[url \"https://u:S3CR@h/\"]\ninsteadOf = h:", "[url \"https://u:§@h/\"]\ninsteadOf = h:"},
	{"[sendemail]\r\nsmtpPass = \"S3CR;\\\r\nS3CR\"\r\nx\r\n", "[sendemail]\r\nsmtpPass = \\\r\n§\r\nx\r\n"},
	{"[github]token=S3CR\napi-key=S3CR\ntoken=S3CR", "[github]token=§\napi-key=§-2\ntoken=§-3"},
	{"[a]b=https://u:S3\\\nCR@h/a\"#\"", "[a]b=\\\n\"https://u:§@h/a#\""},
	{`[credential]helper="!f() { echo password=S3CR; }; f"`, "[credential]helper=!: §"},
	{`[credential]helper="!P=S3CR; echo password=$P"`, "[credential]helper=!: §"},
	{`[credential]helper=!printf 'password=%s' S3CR`, "[credential]helper=!: §"},
	{"[credential]helper=vault --token S3CR", "[credential]helper=!: §"},
	{"[alias]x=!curl -u me:S3CR https://h", "[alias]x=§"},
	{"# url = https://u:S3CR@h/a\n[a]b ;x", "# url = https://u:§@h/a\n[a]b ;x"},
	{"[a]b=1 ; smtppass = S3CR\n#old token S3CR0000", "[a]b=1 ; §\n# §"},
	{"[a]\nb = \"S3CR\nS3CR\n[url \"https://S3CR\nc = d", "[a]\n!§\n!§-2\n!§-3\nc = d"},
	{"[a]\nb = c\x00S3CR\n", "[a]\n!§\n"},
}

func TestMaskConfigHidesOnlyCredentials(t *testing.T) {
	for _, texts := range maskedTexts {
		text, want := texts[0], strings.ReplaceAll(texts[1], "§", Placeholder)
		masked, keys := MaskConfig(text)
		if masked != want || len(keys) == 0 || strings.Contains(strings.Join(keys, ""), "S3CR") {
			t.Errorf("%q becomes %q, with the keys %q", text, masked, keys)
		}
		if _, isExact := ParseConfig(text); isExact {
			const added = "\n[user]\n\tname = Other\n"
			if got, err := UnmaskConfig(text, masked+added); got != text+added {
				t.Errorf("%q comes back as %q, %v", text, got, err)
			}
		}
	}
}

const configWithCredentials = `[core]
	repositoryformatversion = 0
# was https://u:S3CR0@h/a
[remote "origin"]
	url = https://u:S3CR1@h/a
	fetch = +refs/heads/*:refs/remotes/origin/*
[remote "backup"]
	url = https://u:S3CR2@h/a
[http "https://h/"]
	extraheader = Authorization: S3CR3
[url "https://u:S3CR4@h"]
	insteadOf = https://h
`

// editConfig runs git in a repository that has the given config, and returns what becomes of that.
func editConfig(t *testing.T, text, command string) string {
	t.Helper()
	dir := makeFiles(t, map[string]string{
		".git/config": text, ".git/HEAD": "ref: refs/heads/main\n", ".git/objects/": "", ".git/refs/": "",
	})
	mustRunGit(t, dir, strings.Fields(strings.ReplaceAll(command, "§", Placeholder))...)
	edited, err := os.ReadFile(dir + "/.git/config")
	if err != nil {
		t.Fatal(err)
	}
	return string(edited)
}

func TestEditsOfTheMaskedConfigReachTheRealOne(t *testing.T) {
	masked, keys := MaskConfig(configWithCredentials)
	wantKeys := []string{
		"a comment", "remote.origin.url", "remote.backup.url", "http.https://h/.extraheader",
		"url.https://u:" + Placeholder + "@h",
	}
	if !slices.Equal(keys, wantKeys) {
		t.Errorf("got the keys %q", keys)
	}
	for _, command := range []string{
		"config user.name Other", "remote rename origin upstream", "remote rename backup old", "remote remove origin",
		"remote set-url origin https://other/b", "config --unset http.https://h/.extraheader", "remote add new /tmp/x",
		"config user.name S3CR1",
	} {
		got, err := UnmaskConfig(configWithCredentials, editConfig(t, masked, command))
		if want := editConfig(t, configWithCredentials, command); got != want {
			t.Errorf("%s gives %v and\n%s", command, err, got)
		}
	}
}

func TestACredentialGoesNowhereElse(t *testing.T) {
	masked, _ := MaskConfig(configWithCredentials)
	for command, key := range map[string]string{
		"remote set-url origin https://u:§@other/a":                  "remote.origin.url",
		"remote set-url origin https://u:§@h/b":                      "remote.origin.url",
		"remote set-url origin https://u:§-2@h/a":                    "remote.origin.url",
		"remote add copy https://u:§@h/a":                            "remote.copy.url",
		"config remote.origin.pushurl https://u:§@h/a":               "remote.origin.pushurl",
		"config user.name https://u:§@h/a":                           "user.name",
		"config --rename-section http.https://h/ http.https://other": "http.https://other.extraheader",
		"config --rename-section remote.origin submodule.origin":     "submodule.origin.url",
		"config url.https://u:§@h.insteadOf x":                       "url.https://u:" + Placeholder + "@h.insteadof",
	} {
		got, err := UnmaskConfig(configWithCredentials, editConfig(t, masked, command))
		if refusal, ok := errors.AsType[*PlaceholderError](err); !ok || refusal.Key != key || got != "" {
			t.Errorf("%s gives %v and\n%s", command, err, got)
		}
	}
	for _, wanted := range []string{masked + "# https://u:" + Placeholder + "@h/a\n", "\"\n" + masked} {
		if got, err := UnmaskConfig(configWithCredentials, wanted); err == nil {
			t.Errorf("got\n%s", got)
		}
	}
	// At the end of the file the backslash does nothing. Before another line it would join that to the URL.
	const unfinished = "[a]\nb = https://u:S3CR@h\\"
	masked, _ = MaskConfig(unfinished)
	if got, err := UnmaskConfig(unfinished, masked+"\nother\n"); err == nil {
		t.Errorf("got\n%s", got)
	}
}

func FuzzMaskConfig(f *testing.F) {
	for _, texts := range maskedTexts {
		f.Add(texts[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		masked, _ := MaskConfig(text)
		entries, isExact := ParseConfig(text)
		maskedEntries, staysExact := ParseConfig(masked)
		if strings.Count(masked, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q has other lines", masked)
		}
		if isExact && (!staysExact || len(entries) != len(maskedEntries)) {
			t.Errorf("%q has other settings", masked)
		}
		if got, err := UnmaskConfig(text, masked+"\n"); err == nil && got != text+"\n" {
			t.Errorf("%q comes back", got)
		}
	})
}

func BenchmarkEverydayConfig(b *testing.B) {
	for b.Loop() {
		MaskConfig(everydayConfig)
	}
}
