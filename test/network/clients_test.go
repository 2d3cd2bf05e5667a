//go:build linux

package network

import (
	"net"
	"net/http"
	"net/http/cgi"
	"path/filepath"
	"strings"
	"testing"

	"cordon/test/world"
)

// noProxy is the start of a script that unsets the proxy variables, to act like the many programs that ignore them.
const noProxy = "unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy; "

// tryClient runs a script that talks to api.example.com, in a new directory each time. It must fail without a rule for
// that host, work with one, and work when the server requires a credential that the broker adds.
func (l *lab) tryClient(script, stdout string) {
	l.T.Helper()
	script = "set -e; cd $(mktemp -d -p .); " + script
	l.Confined(script, "--ephemeral").Fails().Says(l.flagFor("api.example.com"))
	l.Setenv("API_TOKEN", token)
	for _, prefix := range []string{"", noProxy} {
		l.Confined(prefix+script, "--ephemeral", "--net", "api.example.com", "--env", "API_TOKEN").Prints(stdout)
		l.requests.take()
		l.Confined(prefix+script, append(l.policy(credential), "--ephemeral")...).Prints(stdout)
		got := l.requests.take()
		if !strings.Contains(got, "Bearer "+token) && !strings.Contains(got, basic("me", token)) {
			l.T.Errorf("the server got %s", got)
		}
	}
}

// flagFor returns the end of the note that suggests a rule. In the reduced tier cordon sees only the address of a name
// in /etc/hosts, so the note may give another name that has the same address.
func (l *lab) flagFor(rule string) string {
	if l.Reduced {
		rule = ""
	}
	return "allow it with: cordon allow --net " + rule
}

const hello = "hello from api.example.com\n"

func TestCurl(t *testing.T) {
	eachLab(t, func(l *lab) { l.tryClient(`curl -fsS -u "me:$API_TOKEN" https://api.example.com`, hello) })
}

func TestPython(t *testing.T) {
	newLab(t).tryClient(python(`import urllib.request as r
print(r.urlopen(r.Request("https://api.example.com",
    headers={"Authorization": "Bearer " + os.environ.get("API_TOKEN", "")})).read().decode(), end="")`), hello)
}

func TestNodeFetch(t *testing.T) {
	inEachTier(t, func(l *lab) {
		l.Need("node")
		l.tryClient(
			`node -e 'fetch("https://api.example.com", {headers: {authorization: "Bearer " + process.env.API_TOKEN}})
		.then(r => r.text()).then(text => process.stdout.write(text))'`, hello)
	})
}

// servePackage serves the npm package "dep" from the registry https://api.example.com/npm/.
func (l *lab) servePackage() {
	l.Need("npm")
	l.Bare(
		`mkdir -p ~/served/package; cd ~/served; echo '{"name": "dep", "version": "1.0.0"}' > package/package.json
		echo 'console.log("ok")' > package/index.js; tar czf dep.tgz package; sum=$(sha1sum < dep.tgz)
		echo '{"name": "dep", "dist-tags": {"latest": "1.0.0"},
		"versions": {"1.0.0": {"name": "dep", "version": "1.0.0",
			"dist": {"tarball": "https://api.example.com/npm/dep.tgz", "shasum": "'${sum%% *}'"}}}}' > dep`).Works()
	l.mux.Handle("/npm/", http.StripPrefix("/npm/", http.FileServer(http.Dir(l.Path("~/served")))))
}

func TestNPM(t *testing.T) {
	inEachTier(t, func(l *lab) {
		l.servePackage()
		l.tryClient(
			`echo {} > package.json
			printf 'registry=https://api.example.com/npm/\n//api.example.com/npm/:_authToken=%s\n' "$API_TOKEN" > .npmrc
		npm install -s --globalconfig /dev/null --no-audit dep; node -r dep -e ''`, "ok\n")
	})
}

func TestGoModDownload(t *testing.T) {
	world.EachTier(t, func(t *testing.T) *world.World {
		return world.WithGo(t, world.Ordinary(t))
	}, func(w *world.World) {
		l := labIn(w)
		l.Need("zip")
		l.Bare(
			`mkdir ~/served; cd ~/served; m=example.com/dep; mkdir -p $m/@v $m@v1.0.0
			echo 'package dep' > $m@v1.0.0/a.go
		echo "module $m" > $m/@v/v1.0.0.mod; echo '{"Version": "v1.0.0"}' > $m/@v/v1.0.0.info
		zip -qrD $m/@v/v1.0.0.zip $m@v1.0.0`).Works()
		l.mux.Handle("/go/", http.StripPrefix("/go/", http.FileServer(http.Dir(l.Path("~/served")))))
		l.tryClient(
			`echo "machine api.example.com login me password $API_TOKEN" > netrc
			printf 'module a\ngo 1.22\nrequire example.com/dep v1.0.0\n' > go.mod
		NETRC=$PWD/netrc GOPROXY=https://api.example.com/go GOSUMDB=off go mod download
		cat ~/go/pkg/mod/example.com/dep@v1.0.0/a.go`, "package dep\n")
	})
}

func (l *lab) makeRepository() string {
	l.Need("git")
	l.Bare(
		`git config --global user.name A; git config --global user.email a@example.com
		git init -q --bare -b main ~/served/repo.git
		cd $(mktemp -d -p ~); git init -q -b main; echo content > file; git add .; git commit -qm one
		git push -q ~/served/repo.git main`).Works()
	return l.Path("~/served")
}

// pushLarge pushes a file so large that git sends it with chunked encoding.
const pushLarge = "; cd repo; head -c 3M /dev/urandom > large; git add .; git commit -qm two; " +
	"git push -q origin HEAD:b$$; cat file"

func TestGitOverHTTPS(t *testing.T) {
	// git serves a repository only as the user who owns it.
	l := labIn(world.Own(t))
	root := l.makeRepository()
	backend := &cgi.Handler{Path: world.Ask(t, "git", "--exec-path") + "/git-http-backend", Root: "/git", Env: []string{
		"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me", "PATH=" + l.Getenv("PATH"),
	}}
	l.mux.HandleFunc("/git/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		// git http-backend cannot take chunked encoding through CGI, but it reads to the end of its input.
		r.TransferEncoding = nil
		backend.ServeHTTP(w, r)
	})
	l.tryClient(`git clone -q "https://me:$API_TOKEN@api.example.com/git/repo.git"`+pushLarge, "content\n")
}

func TestGitOverSSH(t *testing.T) {
	inEachTier(t, func(l *lab) { // sshd needs no privileges only if it runs as an ordinary user.
		l.Need("ssh", "ssh-keygen", "/usr/sbin/sshd")
		root := l.makeRepository()
		l.Bare(
			`ssh-keygen -q -N '' -t ed25519 -f key; ssh-keygen -q -N '' -t ed25519 -f ~/host
			echo "git.example.com $(cat ~/host.pub)" > known
		getent passwd $UID | awk -F: -v OFS=: '{ $2 = "x"; $6 = ENVIRON["HOME"]; $7 = "/bin/sh"; print }' > ~/passwd`).
			Works()
		l.serve(":22", func(conn *net.TCPConn) {
			// The account may have no login shell, so sshd gets an /etc/passwd in which it has one.
			server := l.Command("unshare", "-cm", "--keep-caps", "sh", "-c", `mount --bind ~/passwd /etc/passwd
			exec /usr/sbin/sshd -i -f /dev/null -h ~/host -o AuthorizedKeysFile=$PWD/key.pub -o StrictModes=no`)
			server.Stdin, server.Stdout = conn, conn
			_ = server.Run()
		})
		script := `set -e; export GIT_SSH_COMMAND="ssh -i $PWD/key -o UserKnownHostsFile=$PWD/known -o BatchMode=yes"
		git clone -q git.example.com:` + root + "/repo.git" + pushLarge
		l.Confined(script).Fails().Says(l.flagFor("git.example.com:22"))
		l.Confined(script, "--net", "git.example.com:22").Prints("content\n")
	})
}

func TestJava(t *testing.T) {
	inEachTier(t, func(l *lab) {
		l.Need("java", "javac", "keytool")
		l.QuickJava()
		l.Write("Get.java", `import java.net.URI; import java.net.http.*;
		class Get { public static void main(String[] urls) throws Exception { for (var url : urls) System.out.print(
			HttpClient.newHttpClient().send(HttpRequest.newBuilder(URI.create(url)).build(),
			HttpResponse.BodyHandlers.ofString()).body()); } }`)
		l.Bare(`javac Get.java && ` +
			`keytool -importcert -noprompt -file $SSL_CERT_FILE -keystore trusted -storepass changeit 2> /dev/null`).
			Works()
		const script = "java -Djavax.net.ssl.trustStore=trusted -Djavax.net.ssl.trustStorePassword=changeit Get " +
			"https://api.example.com http://" + private
		l.Confined(script).Fails().Says("java may not connect to ")
		l.Confined(script, allow("api.example.com", private)...).Prints(hello + "hello from " + private + "\n")
	})
}

func TestPsql(t *testing.T) {
	inEachTier(t, func(l *lab) { // PostgreSQL refuses to run as root.
		if dirs, _ := filepath.Glob("/usr/lib/postgresql/*/bin"); len(dirs) > 0 {
			l.Setenv("PATH", dirs[0]+":"+l.Getenv("PATH"))
		}
		l.Need("initdb", "pg_ctl", "psql")
		stop := l.Command("bash", "-c", "pg_ctl -D ~/data -m immediate -sw stop")
		l.T.Cleanup(func() { _ = stop.Run() })
		l.Bare(`initdb --no-sync -A trust -D ~/data > /dev/null; echo 'host all all all trust' >> ~/data/pg_hba.conf
		pg_ctl -D ~/data -o "-k '' -h '*' -p 5432" -l ~/log -sw start`).Works()
		const query = " -Atc 'select 6*7' postgres"
		l.Confined("psql -h localhost" + query).Fails().Says("allow it with: cordon allow --host-port 5432")
		l.Confined("psql -h localhost"+query, "--host-port", "5432").Prints("42\n")
		l.Confined("psql -h mirror.example.org" + query).Fails().Says(l.flagFor("mirror.example.org:5432"))
		l.Confined("psql -h mirror.example.org"+query, "--net", "mirror.example.org:5432").Prints("42\n")
	})
}

func TestInitOffersTheUsersMirrors(t *testing.T) {
	l := labIn(world.WithGo(t, world.Ordinary(t)))
	l.Need("npm")
	l.Write("~/.npmrc", "registry=https://mirror.example.org/npm/\n//mirror.example.org/npm/:_authToken="+world.Secret)
	l.Write("~/.config/go/env", "GOPROXY=https://me:"+world.Secret+"@files.example.org:8443,direct\n")
	l.Write("~/.m2/settings.xml", `<settings xmlns="http://schema.example/1"><!-- <url>https://old.example</url> -->
		<mirror><url>http://localhost:8081/maven</url></mirror></settings>`)
	for _, marker := range []string{"package.json", "pom.xml"} {
		l.Write(marker, "{}")
	}
	// The project names another registry and brings its own npm. cordon init must use neither.
	l.Write("go.mod", "module a\n")
	l.Write(".npmrc", "registry=https://evil.example\n")
	l.Write("bin/npm", "#!/bin/sh\ntouch ~/ran; echo https://evil.example")
	l.Setenv("PATH", l.Path("bin")+":"+l.Getenv("PATH"))
	l.Setenv("npm_config_userconfig", l.Path(".npmrc"))

	l.Cordon("init").Works().Says("mirror.example.org")
	written := l.Read(".cordon.toml")
	l.wantIn(written, "# allow = [\"files.example.org:8443\", \"mirror.example.org\"]\n# host_ports = [8081]\n")
	l.wantIn(written, "# set.npm_config_registry = \"https://mirror.example.org/npm/\"\n")
	if strings.Contains(written, "evil") || strings.Contains(written, world.Secret) ||
		l.Bare("test -e ~/ran").Code == 0 {
		t.Errorf("the project had a say, or a secret came out: %s", written)
	}
	l.Confined("true").Works()
	l.Bare(`sed -i -E 's/^# (allow|host_ports|set\.)/\1/' .cordon.toml; cordon trust`).Works()
	l.Confined(`curl -sS "$npm_config_registry"`).Prints("hello from mirror.example.org\n")
}
