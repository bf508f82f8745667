using System;

namespace EyetrackVR
{
    /// <summary>Follows Pupil's clock from its answers to requests for the time, through drift and steps.</summary>
    public sealed class PupilClock
    {
        public bool IsSet { get; private set; }

        /// <summary>Pupil's time minus local time.</summary>
        public double OffsetS { get; private set; }

        /// <summary>Moves the offset only as far as the answer requires, so that a slow answer does no harm.</summary>
        public void Update(double askedLocalS, double pupilS, double answeredLocalS)
        {
            double least = pupilS - answeredLocalS, most = pupilS - askedLocalS;
            OffsetS = IsSet ? Math.Max(least, Math.Min(OffsetS, most)) : most;
            IsSet = true;
        }
    }
}
