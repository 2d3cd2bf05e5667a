package mask

import (
	"path"
	"slices"
	"strings"
	"testing"
)

func TestRecognize(t *testing.T) {
	for want, names := range map[Format]string{
		Dotenv: ".env|.env.local|prod.env|.env-prod|.env_old|.ENV|.envrc|.flaskenv|.dev.vars.staging|.env~|.env.bak|" +
			"#.env#|.env copy|.env (1)|.env2|prod.env.orig|.env.example.local|.env.sh",
		Npmrc:   ".npmrc|.npmrc~|#.npmrc#",
		INI:     ".pypirc|.pypirc.bak",
		YAML:    ".yarnrc.yml|.env.yaml",
		Netrc:   ".netrc|_netrc|_netrc.old",
		URLs:    ".git-credentials",
		TFVars:  "terraform.tfvars|prod.auto.tfvars|prod.tfvars~",
		JSON:    "terraform.tfvars.json|.env.json",
		Key:     "id_rsa|id_ed25519_work|tls.pem|master.key|example.key|example.com.key|a.p12|tls.key.bak",
		Account: "serviceAccountKey.json|x-firebase-adminsdk-ab1-2c.json|credentials.json|shop-0123456789ab.json|sa.json",
		Closed:  "terraform.tfstate|a.tfstate.backup|.env.swp|..env.swp|.env.un~|.prod.env.swo|.id_rsa.swp|.env.local.php",
		"": ".env.example|.env.local.sample|.env-template|example.env|.env.example.bak|terraform.tfvars.example|" +
			"example.tfvars|.env.ts|.env.d.ts|.env.js|.env.schema.json|env.py|env|.environment|id_rsa.pub|package.json|" +
			"main.go~|.main.go.swp|debug.keystore|~|##|",
	} {
		for name := range strings.SplitSeq(names, "|") {
			kind, ok := Recognize(name)
			if kind.Format != want || ok != (want != "") || ok && kind.Entry.Line == 0 {
				t.Errorf("%q: got %+v, %v, want %q", name, kind, ok, want)
			}
			matchesName := func(pattern string) bool {
				matches, _ := path.Match(pattern, name)
				return matches
			}
			if ok && !slices.ContainsFunc(NamePatterns(), matchesName) {
				t.Errorf("no pattern finds %q", name)
			}
			for _, template := range TemplatesOf(name) {
				if _, isSecret := Recognize(template); isSecret {
					t.Errorf("%q has the secret file %q for a template", name, template)
				}
			}
		}
	}
}

func TestPatternsAreQuickToRuleOut(t *testing.T) {
	for _, pattern := range NamePatterns() {
		_, err := path.Match(pattern, "")
		if err != nil || strings.ContainsAny(pattern[:1], "*?[") && strings.ContainsAny(pattern[len(pattern)-1:], "*?]") {
			t.Errorf("%q has no fixed start or end, or is wrong: %v", pattern, err)
		}
	}
}

func TestTemplatesOf(t *testing.T) {
	for name, templates := range map[string]string{
		".env":             ".env.example .env.sample .env.dist example.env env.example",
		".env.local":       ".env.local.example .env.example",
		".env~":            ".env.example",
		"terraform.tfvars": "terraform.tfvars.example terraform.example.tfvars",
	} {
		for template := range strings.FieldsSeq(templates) {
			if !slices.Contains(TemplatesOf(name), template) {
				t.Errorf("%s lacks %s", name, template)
			}
		}
	}
}
