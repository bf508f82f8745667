using System;
using System.Collections.Generic;
using System.Globalization;
using UnityEngine;

namespace EyetrackVR
{
    /// <summary>Marks trials and moments in the recording, as Pupil annotations with fields of your own.</summary>
    [AddComponentMenu("eyetrack_vr/Trial Marks")]
    public sealed class TrialMarks : LinkedBehaviour
    {
        static readonly string[] PupilsOwnFields = { "topic", "label", "timestamp", "duration" };

        public bool StartTrial(IDictionary<string, object> fields = null) => Mark("trial_start", fields);

        public bool EndTrial(IDictionary<string, object> fields = null) => Mark("trial_end", fields);

        /// <summary>Marks the present. Returns false, with an error in the log, if Pupil is not connected.</summary>
        public bool Mark(string label, IDictionary<string, object> fields = null)
        {
            if (link == null || !link.IsConnected)
            {
                Debug.LogError($"The mark '{label}' is lost: Pupil is not connected.", this);
                return false;
            }
            var annotation = new Dictionary<string, object>
            {
                ["topic"] = "annotation",
                ["label"] = label,
                ["timestamp"] = link.NowS + link.secondsToDisplay,
                ["duration"] = 0.0,
            };
            foreach (var field in fields ?? new Dictionary<string, object>())
                Add(annotation, Array.IndexOf(PupilsOwnFields, field.Key) < 0 ? field.Key : "custom_" + field.Key, field.Value);
            link.Publish("annotation", annotation);
            link.Flush();  // a script often stops the recording right after its last mark
            return true;
        }

        // Annotations hold only flat, plain values.
        static void Add(Dictionary<string, object> annotation, string name, object value)
        {
            if (value is Vector3)
            {
                for (int axis = 0; axis < 3; axis++)
                    Add(annotation, name + "_" + "xyz"[axis], ((Vector3)value)[axis]);
            }
            else if (value is float || value is decimal)  // through text, so that 0.1f stays 0.1
                annotation[name] = double.Parse(Convert.ToString(value, CultureInfo.InvariantCulture), CultureInfo.InvariantCulture);
            else if (value == null || (value.GetType().IsPrimitive && !(value is char)))
                annotation[name] = value;
            else
                annotation[name] = Convert.ToString(value, CultureInfo.InvariantCulture);
        }
    }
}
