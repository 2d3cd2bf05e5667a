//go:build linux

package network

import "testing"

func TestAnAppCallsItsAPIWithThePlaceholderTokenInDotenv(t *testing.T) {
	eachFullLab(t, func(l *lab) {
		l.Setenv("API_TOKEN", token)
		l.Write("web/.env", "PORT=3000\nAPI_TOKEN="+token+"\nOTHER_KEY="+otherKey+"\n")
		const app = "unset API_TOKEN; . web/.env; cat web/.env; " + withToken +
			`-H "X-Other: $OTHER_KEY" https://api.example.com`
		l.Bare(app).Works().Says(token)
		l.requests.take()

		for _, flags := range [][]string{nil, {"--env", "API_TOKEN"}} {
			l.Confined(app, append(flags, l.policy(credential)...)...).Exits(0).Says(hello).KeepsSecret()
			request := l.requests.take()
			l.wantIn(request, "Authorization:[Bearer "+token+"]")
			l.wantIn(request, "X-Other:[hidden-by-cordon")
		}
	})
}
