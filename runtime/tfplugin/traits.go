package tfplugin

import (
	"strings"

	"github.com/starprov/starprov/runtime"
)

// exclusiveArguments lists the arguments that name something which only one resource can have. No
// schema says so, and the clouds refuse only when the second resource is half made.
func exclusiveArguments(of runtime.ResourceType) []string {
	if of.Data {
		return nil
	}
	switch of.Name {
	case "aws_instance", "aws_spot_instance_request":
		return []string{"network_interface.network_interface_id", "primary_network_interface.network_interface_id"}
	case "aws_network_interface_attachment":
		return []string{"network_interface_id"}
	case "aws_eip_association", "aws_nat_gateway":
		return []string{"allocation_id"}
	case "aws_route_table_association":
		return []string{"subnet_id"}
	case "azurerm_linux_virtual_machine", "azurerm_windows_virtual_machine", "azurerm_virtual_machine":
		return []string{"network_interface_ids"}
	case "openstack_compute_instance_v2":
		return []string{"network.port"}
	case "openstack_compute_interface_attach_v2":
		return []string{"port_id"}
	case "digitalocean_volume_attachment", "hcloud_volume_attachment":
		return []string{"volume_id"}
	}
	return nil
}

func writesFiles(of runtime.ResourceType) bool {
	return strings.HasPrefix(of.Name, "archive_") || strings.HasPrefix(of.Name, "local_") && !of.Data
}
