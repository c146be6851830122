package declare

import (
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// These serve a front end for another language, which makes declarations itself.

// AddModule declares a module from the arguments name and depends_on.
func AddModule(c *eval.Call) (module *runtime.Module, err error) {
	module = &runtime.Module{Pos: c.Pos, Parent: c.Eval.Module, Name: c.Text("name")}
	if err := checkName(c, module.Name); err != nil {
		return nil, err
	}
	if err := c.Eval.CheckRoomForModule(); err != nil {
		return nil, err
	}
	if err := c.Eval.Claim(module.Address(), c.Pos); err != nil {
		return nil, err
	}
	c.Eval.Declared.Modules = append(c.Eval.Declared.Modules, module)
	module.DependsOn, err = c.DependsOn()
	return module, c.ReportAndGoOn(err)
}

// AddTask declares a task that has its steps.
func AddTask(e *eval.Evaluation, task *runtime.Task) error {
	_ = e.Claim(task.Address(), task.Pos) // if that is taken, so is its resource's address, which has been reported
	noteTask(e, task)
	e.Declared.Tasks = append(e.Declared.Tasks, task)
	return e.CountTask(task)
}

// AddOutput declares an output.
func AddOutput(e *eval.Evaluation, output *runtime.Output) error {
	e.Declared.Outputs = append(e.Declared.Outputs, output)
	return e.Claim("the output "+output.Name, output.Pos)
}

// OutputsOf returns the data source that v stands for if outputs(...) returned v, or else nil.
func OutputsOf(v starlark.Value) *runtime.Resource {
	if h, ok := v.(*outputsHandle); ok {
		return h.resource
	}
	return nil
}

// AddProvider declares a provider.
func AddProvider(e *eval.Evaluation, config *runtime.ProviderConfig) { addProvider(e, config, nil) }

// FindProvider returns a provider that has been declared, or nil.
func FindProvider(e *eval.Evaluation, source, alias string) *runtime.ProviderConfig {
	if found := findProvider(e, providerKey(source, alias)); found != nil {
		return found.config
	}
	return nil
}

// ProviderOf returns the provider that v stands for, or nil.
func ProviderOf(v starlark.Value) *runtime.ProviderConfig {
	if h, ok := v.(*providerHandle); ok {
		return h.config
	}
	return nil
}

// HandleOfProvider returns what a script holds for a provider that has been declared.
func HandleOfProvider(config *runtime.ProviderConfig) starlark.Value {
	return newProviderHandle(config, nil)
}

// HandleOf returns what a script holds for a resource that has been declared.
func HandleOf(resource *runtime.Resource) starlark.Value {
	return &resourceHandle{Handle: eval.NewHandle("resource", resource.Address()), resource: resource}
}
