package gitload

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/lazyre"
)

// Prefix starts every load of a file in a git repository.
const Prefix = "git::"

// Source is a parsed git::URL//path.star?ref=REF.
type Source struct {
	// URL holds no credentials.
	URL  string
	Ref  string
	File string

	fetchURL string   // as written
	secrets  []string // what URL leaves out of fetchURL
}

// Name names the library, the same on every machine.
func (s Source) Name() string { return Prefix + s.URL + "?ref=" + s.Ref }

var (
	schemes = []string{"https", "ssh", "file", "http", "git"}
	// user@host:path, where host may be a bracketed IPv6 address.
	scpForm = lazyre.New(`^(\w[\w.+-]*@)?(\w[\w.-]*|\[[0-9a-fA-F:]+\]):[^:@-][^@]*$`)
)

// Parse takes a load's string apart. Its errors never quote the URL, which may hold credentials.
func Parse(module string) (Source, error) {
	source, err := parse(strings.TrimPrefix(module, Prefix))
	if err != nil {
		return Source{}, comm.WithHint(err, `write it as "git::https://host/team/repo.git//file.star?ref=v1.0.0"`)
	}
	return source, nil
}

// Repository returns the source for a whole repository, at HEAD if ref is empty.
func Repository(address, ref string) (source Source, err error) {
	if !utf8.ValidString(address+ref) || strings.ContainsFunc(address+ref, unicode.IsControl) {
		return source, errors.New("a git source cannot hold control characters")
	}
	source.Ref, err = parseRef("ref=" + cmp.Or(ref, "HEAD"))
	if err != nil {
		return source, err
	}
	return source, source.setURL(address)
}

func parse(text string) (source Source, err error) {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return source, errors.New("a git load cannot hold control characters")
	}
	location, query, hasQuery := strings.Cut(text, "?")
	source.Ref = "HEAD"
	if hasQuery {
		source.Ref, err = parseRef(query)
		if err != nil {
			return source, err
		}
	}
	start := 0
	if i := strings.Index(location, "://"); i >= 0 {
		start = i + len("://")
	}
	repository, file, found := strings.Cut(location[start:], "//")
	if !found || file == "" {
		return source, errors.New("a git load needs // and a file's path after the repository")
	}
	source.File = path.Clean(file)
	if !fs.ValidPath(source.File) || strings.Contains(file, `\`) {
		return source, errors.New("the path after // must stay inside the repository, and use forward slashes")
	}
	return source, source.setURL(location[:start] + repository)
}

func parseRef(query string) (string, error) {
	ref, found := strings.CutPrefix(query, "ref=")
	switch {
	case !found || strings.Contains(ref, "&"):
		return "", errors.New("a git load takes only ?ref=")
	case strings.Contains(ref, "//"):
		return "", errors.New("in a git load, ?ref= comes after the file's path")
	case ref == "" || strings.ContainsAny(ref[:1], "-+/.") || strings.ContainsAny(ref, ` ~^:?*[\`) ||
		strings.Contains(ref, "..") || strings.Contains(ref, "@{") || strings.TrimRight(ref, "/.") != ref:
		return "", errors.New("?ref= must be the name of a tag or a branch, or a commit id")
	}
	return ref, nil
}

func (s *Source) setURL(text string) error {
	s.URL = text
	s.fetchURL = text
	scheme, rest, hasScheme := strings.Cut(text, "://")
	switch {
	case !hasScheme && scpForm().MatchString(text):
		return nil
	case !hasScheme || !slices.Contains(schemes, scheme):
		return fmt.Errorf("a repository is user@host:path or a URL with one of the schemes %s", strings.Join(schemes, ", "))
	case scheme == "file" && !strings.HasPrefix(rest, "/"):
		return errors.New("a file URL needs an absolute path: file:///srv/repo.git")
	case scheme == "file":
		return nil
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || strings.HasPrefix(parsed.Host, "-") || strings.HasPrefix(parsed.User.Username(), "-") ||
		strings.Contains(text, "#") || strings.Contains(parsed.Path, "@") && strings.Contains(parsed.Host, ":") && parsed.User == nil {
		return errors.New("the repository's URL is not valid; in a password, write / ? # and @ as %2F %3F %23 and %40")
	}
	if parsed.User == nil {
		return nil
	}
	authority, _, _ := strings.Cut(rest, "/")
	userinfo := authority[:strings.LastIndex(authority, "@")]
	user, password, _ := strings.Cut(userinfo, ":")
	decoded, _ := parsed.User.Password()
	if scheme == "ssh" {
		s.URL = "ssh://" + user + rest[len(userinfo):]
		s.secrets = []string{password, decoded}
		s.fetchURL = s.URL // ssh would take the password for a part of the name
		return nil
	}
	s.URL = scheme + "://" + rest[len(userinfo)+1:]
	s.secrets = []string{userinfo, password, decoded}
	if password == "" { // a token stands in the user's place
		s.secrets = append(s.secrets, user, parsed.User.Username())
	}
	return nil
}

// redact removes the source's credentials from what git printed.
func (s Source) redact(text string) string {
	text = strings.ReplaceAll(text, s.fetchURL, s.URL)
	for _, secret := range s.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return text
}
