package tfplugin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin/internal/plugin"
	"github.com/starprov/starprov/runtime/tfplugin/internal/schema"
)

const providerBugHint = "this is a fault in the provider; another version of it may not have it"

func translate(d *plugin.Diagnostic, subject string) *runtime.Diagnostic {
	argument := schema.Dotted(d.Attribute)
	summary, more, _ := strings.Cut(strings.TrimSpace(d.Summary), "\n")
	parts := slices.DeleteFunc([]string{subject, argument, summary}, func(part string) bool { return part == "" })
	return &runtime.Diagnostic{Summary: strings.Join(parts, ": "), Detail: strings.TrimSpace(more + "\n" + d.Detail), Argument: argument}
}

// failures returns all of a provider's diagnostics that are not warnings.
func failures(diagnostics []*plugin.Diagnostic, subject string) error {
	var errs []error
	for _, d := range diagnostics {
		if d.Severity != plugin.SeverityWarning {
			errs = append(errs, translate(d, subject))
		}
	}
	return errors.Join(errs...)
}

// report passes on each distinct warning once, and returns the rest.
func (p *provider) report(diagnostics []*plugin.Diagnostic, subject string) error {
	for _, d := range diagnostics {
		if d.Severity != plugin.SeverityWarning {
			continue
		}
		warning := translate(d, subject)
		if _, repeated := p.warned.LoadOrStore(warning.Error(), true); !repeated {
			p.warn(warning)
		}
	}
	if subject != p.catalog.Source {
		subject = "" // the runtime names the resource of an error
	}
	return failures(diagnostics, subject)
}

// misbehaved reports an answer that the protocol does not allow.
func (p *provider) misbehaved(format string, args ...any) error {
	return &runtime.Diagnostic{Summary: p.catalog.Source + " " + fmt.Sprintf(format, args...), Hint: providerBugHint}
}

// explain turns a crash into a short error, and puts its trace in a file.
func (h *host) explain(err error, method plugin.Method) error {
	crash, crashed := errors.AsType[*plugin.Crash](err)
	if _, explained := errors.AsType[*runtime.Diagnostic](err); !crashed || explained {
		return err
	}
	failure := &runtime.Diagnostic{
		Summary: fmt.Sprintf("the provider %s %s crashed: %.200s", h.catalog.Source, h.catalog.Version, crash.Reason),
		Detail:  h.keepTrace(crash),
		Hint:    "to go on without this resource, add `--exclude ADDRESS`;\nto forget it, run `starprov state rm ADDRESS`",
		Cause:   crash,
	}
	switch method {
	case plugin.GetSchema, plugin.GetIdentitySchemas, plugin.ValidateConfig, plugin.Configure:
		failure.Hint = providerBugHint
	case plugin.Apply:
		failure.Detail += "\nit may have crashed over another resource that it was working on"
		failure.Hint = "run the command again; if it crashes here again:\n" + failure.Hint
	default: // so that an apply goes on without this resource
		return unanswered(failure)
	}
	return failure
}

func (h *host) startFailure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failure := &runtime.Diagnostic{
		Summary: fmt.Sprintf("cannot start the provider %s %s: %v", h.catalog.Source, h.catalog.Version, err),
		Hint:    "check that " + h.catalog.installed.Executable + " is a provider that this machine can run,\nand that it can make its socket in " + os.TempDir(),
		Cause:   err,
	}
	if crash, ok := errors.AsType[*plugin.Crash](err); ok {
		failure.Detail = h.keepTrace(crash)
	}
	return failure
}

// keepTrace writes one file for each crash, however many calls it ended, and says where that is.
func (h *host) keepTrace(crash *plugin.Crash) string {
	h.reporting.Lock()
	defer h.reporting.Unlock()
	if _, written := h.reports[crash]; !written {
		if path, err := h.writeTrace(crash); err == nil {
			h.reports[crash] = "the full trace is in " + path
		} else {
			h.reports[crash] = fmt.Sprintf("the full trace could not be kept: %v", err)
		}
	}
	return h.reports[crash]
}

func (h *host) writeTrace(crash *plugin.Crash) (string, error) {
	folder := filepath.Join(string(h.catalog.cache), "crashes")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(folder, h.catalog.installed.Source.Type+"-*.log")
	if err != nil {
		return "", err
	}
	_, err = fmt.Fprintf(file, "%s %s\n%s\n\n%s", h.catalog.Source, h.catalog.Version, h.catalog.installed.Executable, crash.Trace)
	return file.Name(), errors.Join(err, file.Close())
}
