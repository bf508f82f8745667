using System;
using System.Collections;
using System.Linq;

namespace EyetrackVR
{
    /// <summary>Reads Pupil's nested messages, in which any field may be absent or nil.</summary>
    static class Fields
    {
        public static object At(object message, params string[] path) =>
            path.Aggregate(message, (map, key) => (map as IDictionary)?.Contains(key) == true ? ((IDictionary)map)[key] : null);

        public static double Number(object value) => value == null ? double.NaN : Convert.ToDouble(value);

        public static string Text(object value) => value as string ?? "";

        public static string[] Lines(object value) => (value as IList)?.OfType<string>().ToArray() ?? new string[0];
    }
}
