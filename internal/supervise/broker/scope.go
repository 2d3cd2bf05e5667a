package broker

import (
	"net/http"
	"net/url"
	"slices"

	"cordon/internal/base/policy"
)

// permittedFor returns those of a host's credentials whose methods and paths admit a request. If any of them has such
// limits, it refuses a request that a server could take for one with another method or path.
func permittedFor(req *http.Request, forHost []*secret) ([]*secret, error) {
	limitsMethods := slices.ContainsFunc(forHost, func(s *secret) bool { return len(s.Methods) > 0 })
	limitsPaths := slices.ContainsFunc(forHost, func(s *secret) bool { return len(s.Paths) > 0 })
	if !limitsMethods && !limitsPaths {
		return forHost, nil
	}
	if err := refuseOverrides(req); err != nil {
		return nil, err
	}
	if limitsPaths {
		if err := normalizePath(req.URL); err != nil {
			return nil, err
		}
	}
	path := req.URL.EscapedPath()
	return filter(forHost, func(s *secret) bool { return s.Permits(req.Method, path) }), nil
}

// refuseOverrides refuses a header or a query parameter such as X-HTTP-Method-Override or _method.
func refuseOverrides(req *http.Request) error {
	for name := range req.Header {
		if isOverrideHeader(name) {
			return refuse("its %s header could change the method or the path", name)
		}
	}
	for name := range queryParameters(req.URL.RawQuery) {
		if isOverrideParameter(name) {
			return refuse("its %s parameter could change the method", name)
		}
	}
	return nil
}

// normalizePath rewrites a URL's path in its normal form, so that the server gets the very path that is matched.
func normalizePath(u *url.URL) error {
	original := u.EscapedPath()
	normal, ok := policy.NormalPath(original)
	if !ok || !setEscapedPath(u, normal) {
		return refuse("servers differ on where the path %s leads", original)
	}
	return nil
}

// setEscapedPath sets a URL's path, and reports whether Go will send it in exactly that spelling.
func setEscapedPath(u *url.URL, escaped string) bool {
	path, err := url.PathUnescape(escaped)
	u.Path = path
	u.RawPath = escaped
	return err == nil && u.EscapedPath() == escaped
}
