//go:build linux

package test

import (
	"net"
	"slices"
	"strings"
	"testing"

	"cordon/test/world"
)

// A packageManager is a real tool, with scripts that publish, fetch and use a package named $N.
type packageManager struct {
	name  string
	needs []string
	// parts maps the name of something that the tool needs to a script that fails if the machine lacks it.
	parts map[string]string
	// cache is the tool's usual directory for packages, and variable the environment variable that moves it.
	cache, variable string
	// downloads is set if the reduced tier also lets commands read the host's copy of this cache.
	downloads bool
	// publish puts the package into the directory that is served at $URL. fetch and use run in a project: fetch
	// downloads the package, and use shows that it works with the server gone.
	prepare, publish, fetch, use string
}

const (
	publishNPM = `mkdir package; echo "{\"name\": \"$N\", \"version\": \"1.0.0\"}" > package/package.json; ` +
		`echo 'console.log("ok")' > package/index.js; tar czf $N.tgz package`
	dependOnNPM  = `echo "{\"dependencies\": {\"$N\": \"$URL/$N.tgz\"}}" > package.json; `
	publishWheel = `mkdir $N-1.dist-info; echo 'print("ok")' > $N.py; cd $N-1.dist-info
		printf "Metadata-Version: 2.1\nName: $N\nVersion: 1\n" > METADATA
		printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > WHEEL; touch RECORD
		cd ..; zip -qr $N-1-py3-none-any.whl $N*`
	pip = `/usr/bin/python3 -m pip -q --disable-pip-version-check install --retries 0 --trusted-host ` +
		`127.0.0.1 --target lib $URL/$N-1-py3-none-any.whl`
	uv         = `uv pip install --python /usr/bin/python3 --target lib $URL/$N-1-py3-none-any.whl`
	publishJar = `mkdir -p x/$N/1; echo 'public class Dep { public static String s = "ok"; }' > Dep.java
		javac --release 11 Dep.java; jar cf x/$N/1/$N-1.jar Dep.class
		echo "<project><modelVersion>4.0.0</modelVersion><groupId>x</groupId>
		<artifactId>$N</artifactId><version>1</version></project>" > x/$N/1/$N-1.pom`
	javaSource = `mkdir -p src/main/java; echo 'class A { String s = Dep.s; }' > src/main/java/A.java; `
	// Corepack puts pnpm and yarn on PATH before it has downloaded them.
	offlineCorepack = "COREPACK_ENABLE_NETWORK=0 "
)

var packageManagers = []packageManager{
	{
		name: "Go", downloads: true, needs: []string{"go", "zip"}, cache: "~/go/pkg", variable: "GOMODCACHE",
		publish: `m=example.com/$N; mkdir -p $m/@v $m@v1.0.0; echo 'package dep; const S = "ok"' > $m@v1.0.0/a.go
			echo "module $m" > $m/@v/v1.0.0.mod; zip -qrD $m/@v/v1.0.0.zip $m@v1.0.0`,
		fetch: `printf "module a\ngo 1.22\nrequire example.com/$N v1.0.0\n" > go.mod
			echo "package main; import dep \"example.com/$N\"; func main() { println(dep.S) }" > a.go
			GOPROXY=$URL GOSUMDB=off go mod tidy`,
		use: "go build example.com/$N; echo ok",
	},
	{
		name: "Cargo", downloads: true, needs: []string{"cargo", "git", "cc"}, cache: "~/.cargo/git",
		variable: "CARGO_HOME",
		publish: `mkdir -p $N/src; cd $N
			printf "[package]\nname = '$N'\nversion = '1.0.0'\nedition = '2021'\n" > Cargo.toml
			echo 'pub const S: &str = "ok";' > src/lib.rs
			git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a`,
		fetch: `mkdir src
			printf "[package]\nname = 'a'\nedition = '2021'
			[dependencies]\n$N.git = 'file://${PWD%/*}/served/$N'\n" > Cargo.toml
			echo "fn main() { println!(\"{}\", $N::S) }" > src/main.rs; cargo fetch`,
		use: "cargo run -q --offline",
	},
	{
		name: "npm", downloads: true, needs: []string{"npm"}, cache: "~/.npm/_cacache", variable: "npm_config_cache",
		publish: publishNPM,
		fetch:   dependOnNPM + "npm install --no-audit --no-update-notifier",
		use:     "npm ci -s --offline --no-audit; node -r $N -e ''",
	},
	{
		name: "pnpm", needs: []string{"node", "pnpm"}, cache: "~/.local/share/pnpm", variable: "PNPM_HOME",
		parts: map[string]string{"pnpm itself, beside Corepack's shim": offlineCorepack + "pnpm --version"},
		publish: publishNPM +
			`; sum=$(sha1sum < $N.tgz)
			echo "{\"name\": \"$N\", \"dist-tags\": {\"latest\": \"1.0.0\"}, \"versions\": {\"1.0.0\":
			{\"name\": \"$N\", \"version\": \"1.0.0\",
			\"dist\": {\"tarball\": \"$URL/$N.tgz\", \"shasum\": \"${sum%% *}\"}}}}" > $N`,
		fetch: `echo {} > package.json; echo registry=$URL > .npmrc; CI=1 pnpm add $N`,
		use:   "CI=1 pnpm install --offline >&2; node -r $N -e ''; test ! -e ../.pnpm-store",
	},
	{
		name: "Yarn", needs: []string{"node", "yarn"}, cache: "~/.yarn/berry", variable: "YARN_GLOBAL_FOLDER",
		publish: publishNPM,
		parts:   map[string]string{"Yarn itself, beside Corepack's shim": offlineCorepack + "yarn --version"},
		fetch: dependOnNPM + `printf 'unsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n' > .yarnrc.yml; ` +
			`touch yarn.lock; yarn install`,
		use: "yarn install > /dev/null; yarn node -r $N -e ''",
	},
	{
		name: "pip", needs: []string{"python3", "zip"}, cache: "~/.cache/pip", variable: "PIP_CACHE_DIR",
		publish: publishWheel,
		parts:   map[string]string{"pip for /usr/bin/python3": "/usr/bin/python3 -m pip --version"},
		fetch:   pip, use: pip + "; python3 lib/$N.py",
	},
	{
		name: "uv", needs: []string{"uv", "/usr/bin/python3", "zip"}, cache: "~/.cache/uv", variable: "UV_CACHE_DIR",
		publish: publishWheel,
		fetch:   uv, use: uv + " --offline 2> log; ! grep -i warning log; python3 lib/$N.py",
	},
	{
		// Debian's packages of Maven's plugins play the part of plugins that the user has downloaded earlier.
		name: "Maven", downloads: true, needs: []string{"mvn", "javac", "jar"}, cache: "~/.m2/repository",
		publish: publishJar,
		parts: map[string]string{
			"Debian's maven-compiler-plugin": "ls /usr/share/maven-repo/" +
				"org/apache/maven/plugins/maven-compiler-plugin/*/*.jar",
		},
		prepare: "mkdir ~/.m2; cp -rL /usr/share/maven-repo ~/.m2/repository 2> /dev/null; test -d ~/.m2/repository",
		fetch: javaSource +
			`v=$(basename -a ~/.m2/repository/org/apache/maven/plugins/maven-compiler-plugin/[0-9]* | head -1)
			repo="<id>central</id><url>$URL</url>"
			echo "<project><modelVersion>4.0.0</modelVersion>
			<groupId>a</groupId><artifactId>a</artifactId><version>1</version>
			<properties><maven.compiler.source>11</maven.compiler.source>
			<maven.compiler.target>11</maven.compiler.target></properties>
			<repositories><repository>$repo</repository></repositories>
			<pluginRepositories><pluginRepository>$repo</pluginRepository></pluginRepositories>
			<dependencies><dependency>
			<groupId>x</groupId><artifactId>$N</artifactId><version>1</version></dependency>
			</dependencies></project>" > pom.xml
			echo org.apache.maven.plugins:maven-compiler-plugin:$v:compile > goal; mvn -B -q $(cat goal)`,
		use: "mvn -B -q -o $(cat goal) >&2; test -e target/classes/A.class; echo ok",
	},
	{
		name: "Gradle", needs: []string{"gradle", "javac", "jar"}, variable: "GRADLE_USER_HOME", publish: publishJar,
		// Debian packages Gradle 4, which does not know allowInsecureProtocol.
		parts: map[string]string{
			"Gradle 6 or later": `GRADLE_USER_HOME=~/asking gradle --version | grep -E '^Gradle ([6-9]|[1-9][0-9])\.'`,
		},
		fetch: javaSource +
			`touch settings.gradle; echo "plugins { id 'java' }
			repositories { maven { url = '$URL'; allowInsecureProtocol = true } }
			dependencies { implementation 'x:$N:1' }" > build.gradle; gradle -q --no-daemon classes`,
		use: "gradle -q --no-daemon --offline classes >&2; test -e build/classes/java/main/A.class; echo ok",
	},
	{
		name: "ccache", needs: []string{"ccache", "cc"}, cache: "~/.cache/ccache",
		variable: "CCACHE_DIR", publish: "true",
		fetch: `echo "int $N;" > a.c; ccache cc -c a.c`,
		use:   "CCACHE_LOGFILE=$PWD/log ccache cc -c a.c; grep -q 'Result: .*cache_hit' log; echo ok",
	},
}

func TestPackageManagers(t *testing.T) {
	for _, m := range packageManagers {
		if m.cache != "" {
			t.Run(m.name, func(t *testing.T) { m.try(t, false, false) })
			t.Run(m.name+" reduced", func(t *testing.T) { m.try(t, false, true) })
		}
		if m.variable != "" {
			t.Run(m.name+" with "+m.variable, func(t *testing.T) { m.try(t, true, false) })
		}
		// Cargo and npm are the quickest tools with each layout of cache.
		if m.name == "Cargo" || m.name == "npm" {
			t.Run(m.name+" reduced, with "+m.variable, func(t *testing.T) { m.try(t, true, true) })
		}
	}
}

// try fetches one package without cordon and another under it, and checks that later commands can use both.
func (m packageManager) try(t *testing.T, moved, reduced bool) {
	t.Parallel()
	w := world.Ordinary(t)
	switch m.name {
	case "Go":
		w = world.WithGo(t, w)
	case "Cargo":
		w = world.Own(t)
		w.Setenv("PATH", world.Ask(t, "rustc", "--print", "sysroot")+"/bin:"+w.Getenv("PATH"))
	}
	w.Need(m.needs...)
	for what, script := range m.parts {
		needWorking(w, what, script)
	}
	if m.name == "Yarn" && strings.HasPrefix(w.Bare("yarn --version").Stdout, "1.") {
		m.cache, m.variable, m.use = "~/.cache/yarn", "YARN_CACHE_FOLDER", "yarn -s install --offline; node -r $N -e ''"
		m.fetch = dependOnNPM + "echo 'disable-self-update-check true' > .yarnrc; yarn install"
	}
	// Java reads the home directory from /etc/passwd, not from HOME.
	w.Setenv("MAVEN_OPTS", "-Duser.home="+w.Home)
	w.QuickJava()
	var flags []string
	if reduced {
		w, flags = w.Reduce(true), []string{"--env", "MAVEN_OPTS="}
	}
	cache := m.cache
	if moved {
		cache = w.Mkdir(w.Top + "/moved")
		w.Setenv(m.variable, cache)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.Check(err)
	address := listener.Addr().String()
	w.Check(listener.Close())
	script := func(name, body string) string {
		return "set -e; export N=" + name + " URL=http://" + address + "; " + body
	}
	fetch := func(name string) string {
		w.Bare(script(name, "mkdir served; cd served; "+m.publish)).Works()
		w.Write(name+"/fetch", m.fetch)
		return script(name, "cd $N; probe serving "+address+" ../served bash -e fetch; rm -rf ../served")
	}
	use := func(name string) string {
		return script(name, "cd $N; rm -rf node_modules lib target build .pnp.* .yarn .gradle; "+m.use)
	}
	digest := "cd " + cache + "; find . -printf '%p %m %s %T@\n' | sort | md5sum"

	w.Bare(m.prepare).Works()
	w.Bare(fetch("one")).Works()
	before := w.Bare(digest).Works().Stdout
	if m.downloads || !w.Lacks("cache_overlay") {
		w.Confined(use("one"), flags...).Prints("ok\n")
	}
	w.Confined(fetch("two"), flags...).Works()
	w.Confined(use("two"), flags...).Prints("ok\n")
	w.Bare(digest).Prints(before)
	w.Bare("probe in-loopback bash -c '" + strings.ReplaceAll(use("two"), "'", `'\''`) + "'").Fails()
}

func TestWhereCachesAre(t *testing.T) {
	for name, c := range map[string]struct{ variable, value, cache, goEnv, pnpmRC string }{
		"a list in GOPATH":      {variable: "GOPATH", value: "TOP/a:TOP/b", cache: "TOP/a/pkg/mod"},
		"GOCACHE":               {variable: "GOCACHE", value: "TOP/odd, name: \\", cache: "TOP/odd, name: \\"},
		"XDG_CACHE_HOME":        {variable: "XDG_CACHE_HOME", value: "TOP/a", cache: "TOP/a/yarn"},
		"YARN_CACHE_FOLDER":     {variable: "YARN_CACHE_FOLDER", value: "TOP/home/a", cache: "~/a"},
		"Maven's option":        {variable: "MAVEN_OPTS", value: "-Xmx1g -Dmaven.repo.local=TOP/a", cache: "TOP/a"},
		"go env -w":             {goEnv: "GOFLAGS=-x\nGOMODCACHE=TOP/a\n", cache: "TOP/a"},
		"pnpm config set":       {pnpmRC: "store-dir = ~/a\n", cache: "~/a"},
		"Gradle's own":          {cache: "~/.gradle/caches"},
		"Cargo's registry":      {cache: "~/.cargo/registry"},
		"an awkward state path": {variable: "XDG_STATE_HOME", value: "TOP/odd, name: \\", cache: "~/.ccache"},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.Ordinary(t)
			top := strings.NewReplacer("TOP", w.Top).Replace
			if c.variable != "" {
				w.Setenv(c.variable, top(c.value))
			}
			w.Write("~/.config/go/env", top(c.goEnv))
			w.Write("~/.config/pnpm/rc", c.pnpmRC)
			wantCache(w, w.Path(top(c.cache)))
		})
	}
}

// wantCache checks that a command sees the host's files in a cache, and that its changes stay in the session.
func wantCache(w *world.World, cache string, flags ...string) {
	w.T.Helper()
	w.Write(cache+"/old/file", "host\n")
	w.Write(cache+"/gone/file", "")
	run := func(script string, more ...string) world.Outcome {
		return w.Cordon(slices.Concat(flags, more, []string{"-c", `cd "$0" && ` + script, cache})...)
	}
	const change, look = "echo more >> old/file; rm -r gone; touch new; ", "cat old/file; ls | xargs"
	run(change+look, "--ephemeral").Prints("host\nmore\nnew old\n")
	run(change).Works()
	run(look).Prints("host\nmore\nnew old\n")
	run(look, "--session", "other").Prints("host\ngone old\n")
	w.Finish(w.Command("bash", "-c", `cd "$0"; `+look, cache)).Prints("host\ngone old\n")
}

func TestCachesInAPolicy(t *testing.T) {
	world.EachUser(t, func(w *world.World) {
		policy := w.Write("~/policy.toml", "[fs]\ncache = ['~/store', 'node_modules']\nhide = '~/store/.key'")
		w.Mkdir("node_modules")
		w.Write("~/store/.key", world.Secret)
		wantCache(w, w.Path("~/store"), "--policy", policy)
		wantCache(w, w.Path("node_modules"), "--policy", policy)
		wantUnreadable(w, "cat ~/store/.key; ln ~/store/.key ~/store/x; cat ~/store/x", "--policy", policy)

		w.Write(".cordon.toml", "fs.cache = '~/.ssh'")
		w.Write("~/.ssh/id", world.Secret)
		w.Confined("cat ~/.ssh/id").KeepsSecret().Says("ignored: fs.cache")
	})
}

func TestWhatIsNotTakenForACache(t *testing.T) {
	w := world.Ordinary(t)
	for _, name := range []string{
		"~/.cache/other/token", "~/.gradle/gradle.properties", "~/.npm/_logs/log", "~/.cache/pip/file",
		w.Top + "/cargo/credentials.toml",
	} {
		w.Write(name, world.Secret)
	}
	w.Mkdir("~/.gradle/caches")
	w.Mkdir("~/.npm/_cacache")
	w.Mkdir(w.Top + "/cargo/registry")
	for name, value := range map[string]string{
		"GOCACHE":           w.Mkdir("local"),
		"UV_CACHE_DIR":      "/tmp",
		"CCACHE_DIR":        w.Home,
		"YARN_CACHE_FOLDER": w.Path("~/.cache"),
		"CARGO_HOME":        w.Top + "/cargo",
		"GOMODCACHE":        w.Top + "/not/yet",
	} {
		w.Setenv(name, value)
	}
	for _, path := range []string{
		"~/.cache/other/token", "~/.gradle/gradle.properties", "~/.npm/_logs/log", "$CARGO_HOME/credentials.toml",
		"~/.cache/pip/../other/token",
	} {
		wantUnreadable(w, "cat "+path)
	}
	wantUnreadable(w, "cat ~/.cache/pip/file", "--hide", "~/.cache")
	w.Confined("touch $GOCACHE/kept $GOMODCACHE/private").Works()
	w.Confined("test -e $GOMODCACHE/private").Works()
	w.Bare("test -e local/kept -a ! -e $GOMODCACHE").Works()
}

// inMounts runs the script setUp in a new mount namespace, where it may mount, and then script as the world's user.
func inMounts(w *world.World, setUp, script string) world.Outcome {
	w.T.Helper()
	w.Need("unshare")
	w.Setenv("SCRIPT", script)
	return w.Bare(`unshare -cm --keep-caps bash -ec '` + setUp +
		`; exec setpriv --ambient-caps -all --inh-caps -all bash -ec "$SCRIPT"'`)
}

func TestCachesWhereAnOverlayFails(t *testing.T) {
	w := world.WithGo(t, world.Ordinary(t))
	w.Write("~/go/pkg/mod/file", "host\n")
	w.Mkdir("~/.cache/go-build/mounted")
	w.Mkdir("~/go/pkg/mounted")
	w.Mkdir("~/drive")
	const change = "cordon -c 'cat ~/go/pkg/mod/file; echo kept > ~/go/pkg/mod/new'; "

	// With another mount inside the home, cordon cannot lay a single overlay over the whole home.
	inMounts(w, "mount -t tmpfs none ~/drive", change+"cordon cat ~/go/pkg/mod/new").Prints("host\nkept\n")

	// The state directory is on an overlay, as in a container. The kernel refuses an upper layer there.
	w.Setenv("XDG_STATE_HOME", w.Mkdir("~/state"))
	inMounts(w, "cd ~/drive; mkdir l u w; "+
		"mount -t overlay none -o userxattr,lowerdir=l,upperdir=u,workdir=w ~/state; cd ~/project",
		change+"cordon --json true").
		Exits(0).Says("host\n").Says("what this run added to a cache is not kept (~/.cache/go-build, ~/go/pkg)").
		Says(`"cache_kept"`)

	w.Write("a.go", "package main\nfunc main() { println(42) }\n")
	inMounts(w, "mount -t tmpfs none ~/go/pkg/mounted; mount -t tmpfs none ~/.cache/go-build/mounted",
		"cordon --json -c 'cat ~/go/pkg/mod/file; go run a.go'").
		Exits(0).Says(`"stdout":"host\n","stderr":"42\n"`).Says(`"cache_overlay"`).
		Says("the host's downloads are read-only")
	w.Bare("ls ~/go/pkg/mod ~/.cache/go-build | grep -c ^[fmn]").Prints("2\n")
}

func TestUsingGosCacheCopiesNothing(t *testing.T) {
	t.Parallel()
	w := world.WithGo(t, world.Ordinary(t))
	w.Write("a.go", "package main\nfunc main() {}\n")
	const copies = "find " + sessions + " -name '*-d' -size +1M | wc -l"
	for _, c := range []struct {
		age    string
		copied bool
	}{{"1 day", false}, {"4 days", true}} {
		w.Bare("go build a.go && rm a && find ~/.cache -name '*-[ad]' -exec touch -d '" + c.age + " ago' {} +").Works()
		w.Confined("go build -x a.go 2>&1 | grep -c '/compile '; rm a").Prints("0\n")
		// Go deletes cache entries by their mtime. So one that is nearly that old must get its new time, and be copied
		// for that.
		if copied := w.Bare(copies).Stdout != "0\n"; copied != c.copied {
			t.Errorf("after %s, copied: %v", c.age, copied)
		}
	}
}
