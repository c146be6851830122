// Command fake is a provider in protocol 6 that misbehaves on request.
//
// Its cloud is a folder, the argument `dir`. A fake_thing named N is the file N.thing there, each
// call is noted in the file `calls`, and the words in the file N.fault say what goes wrong:
//
//	crash-CALL   panics in read, plan, create, update or delete
//	hold-CALL    waits in that call until the word is gone, or the provider is told to stop
//	fail-CALL    returns an error and no object
//	half-create  creates the thing, and returns it with an error
//	lie-CALL     answers plan or create with a label that was not asked for
//	vague-CALL   leaves an attribute unknown in create or read
//	blank-read   answers with an object that is itself unknown
//	extra-plan   plans a rule block that was not asked for
//
// As with the older SDK, `dir` is required unless the variable FAKE_DIR gives it. With FAKE_IDENTITY
// set to "fail" or "crash", that is what the call for identity schemas does, and things have none.
//
// Version 1 calls the label `title`. The version is taken from the program's name.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	proto "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

type server struct {
	proto.ProviderServer // the calls that starprov never makes
	version              int64
	dir                  string
	schemaAsked          bool
}

func main() {
	s := &server{}
	if strings.HasSuffix(os.Args[0], "_v2.0.0") {
		s.version = 1
	}
	if err := tf6server.Serve("example.com/example/fake", func() proto.ProviderServer { return s }); err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func failure(format string, args ...any) []*proto.Diagnostic {
	return []*proto.Diagnostic{{Severity: proto.DiagnosticSeverityError, Summary: fmt.Sprintf(format, args...)}}
}

func (s *server) StopProvider(context.Context, *proto.StopProviderRequest) (*proto.StopProviderResponse, error) {
	return &proto.StopProviderResponse{}, nil // the library ends the calls' contexts
}

func cloudDir(config object) string { return cmp.Or(config.text("dir"), os.Getenv("FAKE_DIR")) }

func (s *server) ValidateProviderConfig(_ context.Context, r *proto.ValidateProviderConfigRequest) (*proto.ValidateProviderConfigResponse, error) {
	if config := decode(r.Config, configSchema); config["dir"].IsKnown() && cloudDir(config) == "" {
		return &proto.ValidateProviderConfigResponse{Diagnostics: failure("dir is empty")}, nil
	}
	return &proto.ValidateProviderConfigResponse{}, nil
}

func (s *server) ConfigureProvider(_ context.Context, r *proto.ConfigureProviderRequest) (*proto.ConfigureProviderResponse, error) {
	config := decode(r.Config, configSchema)
	switch {
	case s.version == 0 && !s.schemaAsked:
		return &proto.ConfigureProviderResponse{Diagnostics: failure("version 1 must be asked for its schema first")}, nil
	case config.text("key") == "wrong":
		return &proto.ConfigureProviderResponse{Diagnostics: failure("the key was refused")}, nil
	}
	s.dir = cloudDir(config)
	check(os.MkdirAll(s.dir, 0o755))
	// As real providers do: more output than a pipe holds, and a helper process.
	fmt.Println(strings.Repeat("chatter ", 1<<15))
	helper := exec.Command("sleep", "600")
	check(helper.Start())
	s.note("pids", fmt.Sprintln(os.Getpid(), helper.Process.Pid))
	check(os.WriteFile(filepath.Join(s.dir, "environment"), []byte(strings.Join(os.Environ(), "\n")), 0o600))
	return &proto.ConfigureProviderResponse{}, nil
}

func (s *server) note(file, text string) {
	notes := must(os.OpenFile(filepath.Join(s.dir, file), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644))
	must(notes.WriteString(text))
	check(notes.Close())
}

func (s *server) faulty(name, word string) bool {
	words, _ := os.ReadFile(filepath.Join(s.dir, name+".fault"))
	return strings.Contains(string(words), word)
}

// begin notes a call, and does what the thing's faults say.
func (s *server) begin(ctx context.Context, call, name string) []*proto.Diagnostic {
	if s.dir == "" {
		panic("not configured")
	}
	s.note("calls", call+" "+name+"\n")
	for s.faulty(name, "hold-"+call) && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	if s.faulty(name, "crash-"+call) {
		panic("cannot " + call + " " + name)
	}
	if s.faulty(name, "fail-"+call) {
		return failure("the cloud refused to %s %s", call, name)
	}
	return nil
}

// object is a value of some schema; nil is null.
type object map[string]tftypes.Value

func decode(v *proto.DynamicValue, schema *proto.Schema) object {
	return fields(must(v.Unmarshal(schema.ValueType())))
}

func fields(v tftypes.Value) object {
	if v.IsNull() {
		return nil
	}
	var all map[string]tftypes.Value
	check(v.As(&all))
	return all
}

func (o object) encode(schema *proto.Schema) *proto.DynamicValue {
	t := schema.ValueType().(tftypes.Object)
	value := tftypes.NewValue(t, nil)
	if o != nil {
		for name, attributeType := range t.AttributeTypes {
			if _, given := o[name]; !given {
				o[name] = tftypes.NewValue(attributeType, nil)
			}
		}
		value = tftypes.NewValue(t, map[string]tftypes.Value(o))
	}
	return new(must(proto.NewDynamicValue(t, value)))
}

func (o object) text(name string) (text string) {
	if v, ok := o[name]; ok && v.IsKnown() {
		check(v.As(&text))
	}
	return text
}

func text(s string) tftypes.Value { return tftypes.NewValue(tftypes.String, s) }
