using UnityEngine;

namespace EyetrackVR
{
    /// <summary>One eye's state. The corneal gazer alone reports it; with another, the status is empty and the numbers NaN.</summary>
    public struct EyeSample
    {
        /// <summary>"tracking", or what is wrong (docs/datums.md).</summary>
        public readonly string Status;

        /// <summary>NaN without a usable pupil.</summary>
        public readonly float PupilDiameterMm;

        /// <summary>From 0, shut, to 1.</summary>
        public readonly float Openness;

        internal EyeSample(object fields)
        {
            Status = Fields.Text(Fields.At(fields, "status"));
            PupilDiameterMm = (float)Fields.Number(Fields.At(fields, "pupil_diameter_mm"));
            Openness = (float)Fields.Number(Fields.At(fields, "openness"));
        }
    }

    /// <summary>One sample of gaze, in the world.</summary>
    public sealed class GazeSample
    {
        /// <summary>When the eyes were filmed, on Pupil's clock.</summary>
        public double TimeS { get; internal set; }

        /// <summary>Whether the ray can be used: the confidence is 0.6 or more, and the head's pose at that time is known.</summary>
        public bool IsValid { get; internal set; }

        public float Confidence { get; internal set; }

        /// <summary>From between the eyes, where they were at the sample's time.</summary>
        public Ray WorldRay { get; internal set; }

        /// <summary>Along the ray to where the eyes converge, in world units. NaN when one eye gave the sample.</summary>
        public float VergenceDistance { get; internal set; }

        public EyeSample Left { get; internal set; }

        public EyeSample Right { get; internal set; }
    }
}
