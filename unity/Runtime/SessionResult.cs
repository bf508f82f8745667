using System.Collections.Generic;

namespace EyetrackVR
{
    public enum SessionStep { ChooseParticipant, Calibrate, Validate, Check, Recentre }

    /// <summary>How one step of an EyeSession ended.</summary>
    public sealed class SessionResult
    {
        public SessionStep Step { get; internal set; }

        public bool Succeeded { get; internal set; }

        /// <summary>The step was stopped or left out, and changed nothing.</summary>
        public bool Aborted { get; internal set; }

        /// <summary>Why it did not succeed, and what to do.</summary>
        public string Reason { get; internal set; } = "";

        /// <summary>A calibration's error, a validation's accuracy, or the worse eye's offset in a check or recentring. Else NaN.</summary>
        public float ErrorDeg { get; internal set; } = float.NaN;

        /// <summary>The calibration is in use, but should be repeated.</summary>
        public bool Poor { get; internal set; }

        public string[] Warnings { get; internal set; } = new string[0];

        /// <summary>All that Capture answered (docs/unity.md), or null.</summary>
        public Dictionary<string, object> Answer { get; internal set; }
    }
}
