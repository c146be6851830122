// Reads the public types and members of reference assemblies, which cannot be loaded.
using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Reflection.Metadata;
using System.Reflection.PortableExecutable;

public static class Framework
{
    // Gives "Type", "Type::Property" and "Type::Method/arguments", and each member also under the type "*".
    public static HashSet<string> Read(string[] files)
    {
        var names = new HashSet<string>(StringComparer.OrdinalIgnoreCase);
        foreach (var file in files)
        {
            using var assembly = new PEReader(File.OpenRead(file));
            var reader = assembly.GetMetadataReader();
            foreach (var handle in reader.TypeDefinitions)
            {
                var type = reader.GetTypeDefinition(handle);
                var visibility = type.Attributes & TypeAttributes.VisibilityMask;
                if (visibility != TypeAttributes.Public && visibility != TypeAttributes.NestedPublic) continue;
                var name = FullName(reader, type);
                names.Add(name);
                foreach (var member in Members(reader, type))
                {
                    names.Add(name + "::" + member);
                    names.Add("*::" + member);
                }
            }
        }
        return names;
    }

    static string FullName(MetadataReader reader, TypeDefinition type) => type.IsNested
        ? FullName(reader, reader.GetTypeDefinition(type.GetDeclaringType())) + "+" + reader.GetString(type.Name)
        : reader.GetString(type.Namespace) + "." + reader.GetString(type.Name);

    static IEnumerable<string> Members(MetadataReader reader, TypeDefinition type)
    {
        foreach (var handle in type.GetProperties()) yield return reader.GetString(reader.GetPropertyDefinition(handle).Name);
        foreach (var handle in type.GetFields()) yield return reader.GetString(reader.GetFieldDefinition(handle).Name);
        foreach (var handle in type.GetMethods())
        {
            var method = reader.GetMethodDefinition(handle);
            if ((method.Attributes & MethodAttributes.MemberAccessMask) != MethodAttributes.Public) continue;
            var signature = reader.GetBlobReader(method.Signature);
            if (signature.ReadSignatureHeader().IsGeneric) signature.ReadCompressedInteger();
            var count = signature.ReadCompressedInteger();
            var (least, most) = (count, count);
            foreach (var parameterHandle in method.GetParameters())
            {
                var parameter = reader.GetParameter(parameterHandle);
                if (parameter.Attributes.HasFlag(ParameterAttributes.Optional)) least--;
                if (IsParams(reader, parameter)) (least, most) = (least - 1, most + 8);
            }
            var name = reader.GetString(method.Name).Replace(".ctor", "new");
            for (var arguments = least; arguments <= most; arguments++) yield return name + "/" + arguments;
        }
    }

    static bool IsParams(MetadataReader reader, Parameter parameter)
    {
        foreach (var handle in parameter.GetCustomAttributes())
        {
            var constructor = reader.GetCustomAttribute(handle).Constructor;
            var name = constructor.Kind == HandleKind.MethodDefinition
                ? reader.GetTypeDefinition(reader.GetMethodDefinition((MethodDefinitionHandle)constructor).GetDeclaringType()).Name
                : reader.GetTypeReference((TypeReferenceHandle)reader.GetMemberReference((MemberReferenceHandle)constructor).Parent).Name;
            if (reader.GetString(name) == "ParamArrayAttribute") return true;
        }
        return false;
    }
}
