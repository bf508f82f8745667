using System.Collections.Generic;
using System.Linq;
using UnityEngine;

namespace EyetrackVR
{
    /// <summary>The latest advice from each eye on how the headset sits.</summary>
    public sealed class FitGuidance
    {
        const float StaleS = 3;  // each eye reports every second
        const string GoodFit = "Good fit";
        static readonly string[] EyeNames = { "Right eye", "Left eye" };

        readonly string[][] advice = new string[2][];
        readonly float[] heardS = { float.NegativeInfinity, float.NegativeInfinity };

        /// <summary>Whether both eyes report a good fit.</summary>
        public bool IsGood => Advice(0).Concat(Advice(1)).All(line => line == GoodFit);

        /// <summary>The advice as lines of text, each with its eye.</summary>
        public string Text => string.Join("\n", new[] { 1, 0 }.SelectMany(eye => Advice(eye).Select(line => $"{EyeNames[eye]}: {line}")));

        internal void Update(Dictionary<string, object> eyeStatus)
        {
            int eye = (int)Fields.Number(eyeStatus["eye_id"]);
            string problem = Fields.Text(Fields.At(eyeStatus, "problem"));
            advice[eye] = Fields.Lines(Fields.At(eyeStatus, "advice"));
            if (advice[eye].Length == 0)
                advice[eye] = new[] { problem != "" ? "See the message in Capture" : "No guidance from this detector" };
            heardS[eye] = Time.realtimeSinceStartup;
        }

        string[] Advice(int eye) => Time.realtimeSinceStartup - heardS[eye] < StaleS ? advice[eye] : new[] { "Waiting for the camera" };
    }
}
